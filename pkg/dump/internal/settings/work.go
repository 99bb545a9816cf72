package settings

import (
	"encoding/asn1"
	"fmt"
	"math"
	"math/big"
)

// maxWork is the most iterations that Java takes from a key store.
const maxWork = 5_000_000

// checkWork refuses a store or key that would take hours, or all memory, to open.
func checkWork(der []byte) error {
	if work(der, 0) > maxWork {
		return fmt.Errorf("is damaged, or asks for more than %d iterations to derive its key", maxWork)
	}
	return nil
}

// work is the most that any key derivation in some DER asks for. Each kind has a salt
// and then numbers: a count of iterations and perhaps a length, or scrypt's three factors.
func work(der []byte, depth int) (most float64) {
	const maxDepth = 32
	salted, numbers, product := false, 0, 1.0
	for len(der) > 0 && depth < maxDepth {
		var v asn1.RawValue
		var err error
		if der, err = asn1.Unmarshal(der, &v); err != nil {
			break
		}
		switch universal := v.Class == asn1.ClassUniversal; {
		case universal && v.Tag == asn1.TagInteger && salted:
			n, _ := new(big.Int).SetBytes(v.Bytes).Float64()
			most, numbers, product = max(most, n), numbers+1, product*min(n, math.MaxInt64)
			if numbers == 3 {
				most = max(most, product)
			}
		case v.IsCompound || universal && v.Tag == asn1.TagOctetString: // which may hold more DER
			most, salted = max(most, work(v.Bytes, depth+1)), salted || !v.IsCompound
		}
	}
	return most
}
