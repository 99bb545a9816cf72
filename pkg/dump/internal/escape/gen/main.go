// Gen writes the vector kernels of package escape. It is a module of its own, so
// that logtool does not depend on avo. Run go generate in that package.
package main

import (
	"encoding/binary"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// slack is the room that a kernel needs beyond twice its text, since it stores whole vectors.
const slack = 128

// letters has the bytes that JSON writes as a backslash and one letter. No two
// share their low four bits, so one shuffle looks up a whole vector of bytes.
var letters = map[byte]byte{'"': '"', '\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// constants are 16 bytes each, for every lane of a vector.
type constants struct {
	escaped     Mem // by its low bits, the byte that has a letter; else one that matches none
	toLetter    Mem // by the same bits, what turns that byte into its letter by exclusive or
	backslash   Mem
	lastControl Mem
}

func main() {
	ConstraintExpr("!purego")
	var escaped, toLetter, backslash, lastControl [16]byte
	for i := range escaped {
		escaped[i], backslash[i], lastControl[i] = 0xff, '\\', 0x1f
	}
	for c, letter := range letters {
		escaped[c&15], toLetter[c&15] = c, c^letter
	}
	c := constants{table("escaped", escaped[:]), table("toLetter", toLetter[:]), table("backslash", backslash[:]), table("lastControl", lastControl[:])}
	avx2(c)
	avx512(c)
	copyASCII()
	Generate()
}

func table(name string, data []byte) Mem {
	m := GLOBL(name, RODATA|NOPTR)
	for at := 0; at < len(data); at += 8 {
		DATA(at, U64(binary.LittleEndian.Uint64(data[at:])))
	}
	return m
}

// A kernel has these registers. It ends by falling, or jumping, to the label "done".
type kernel struct {
	in, out  GPVirtual
	left     GPVirtual // bytes from in on
	highBits GPVirtual // not zero once a byte is not ASCII
}

// begin starts a function, which does nothing unless dst has room for any result.
func begin(name string, doc ...string) kernel {
	TEXT(name, NOSPLIT, "func(dst, src []byte) (read, written int, ascii bool)")
	Pragma("noescape")
	Doc(doc...)
	k, need := kernel{GP64(), GP64(), GP64(), GP64()}, GP64()
	Load(Param("src").Base(), k.in)
	Load(Param("src").Len(), k.left)
	Load(Param("dst").Base(), k.out)
	XORQ(k.highBits, k.highBits)
	LEAQ(Mem{Base: k.left, Index: k.left, Scale: 1, Disp: slack}, need)
	CMPQ(Load(Param("dst").Len(), GP64()), need)
	JB(LabelRef("done"))
	return k
}

func (k kernel) end() {
	Label("done")
	VZEROUPPER()
	SUBQ(Load(Param("src").Base(), GP64()), k.in)
	Store(k.in, Return("read"))
	SUBQ(Load(Param("dst").Base(), GP64()), k.out)
	Store(k.out, Return("written"))
	ascii := GP8()
	TESTQ(k.highBits, k.highBits)
	SETEQ(ascii)
	Store(ascii, Return("ascii"))
	RET()
}
