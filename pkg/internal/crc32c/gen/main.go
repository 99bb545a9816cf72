// Gen writes fold_amd64.s. It is a module of its own, so that logtool does not depend on avo.
//
// A checksum is the remainder of a polynomial, and stays the same if 16 bytes are
// multiplied by x^(8·n) and added to those that lie n bytes on. So the data is folded
// towards its end, four such lanes to a register. Likewise the checksum of some bytes can
// be added to the four after them. So the CRC32 instruction, which runs on other units of
// the processor, takes the first third of each block of long data, and only the rest is multiplied.
package main

import (
	"fmt"
	"hash/crc32"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lead  = 32 // bytes of a block that the CRC32 instruction takes
	wide  = 64 // and those that fill a register
	block = lead + wide
	ways  = 4 // registers that are folded side by side
	xor3  = 0x96
)

// power is x^n modulo the polynomial, in the checksum's reflected form.
func power(n int) U64 {
	p := uint32(1 << 31)
	for range n {
		p = p>>1 ^ crc32.Castagnoli&-(p&1)
	}
	return U64(p)
}

// factors declares, for each distance in bytes, what moves a lane's two halves
// that far. A distance of 0 clears the lane.
func factors(name string, distances ...int) Mem {
	table := GLOBL(name, RODATA|NOPTR)
	for i, n := range distances {
		low, high := U64(0), U64(0)
		if n > 0 {
			low, high = power(8*n+31), power(8*n-33)
		}
		DATA(16*i, low)
		DATA(16*i+8, high)
	}
	return table
}

// forAllLanes loads the factors for one distance.
func forAllLanes(table Mem) reg.VecVirtual {
	by := ZMM()
	VBROADCASTI32X4(table, by)
	return by
}

// move multiplies the lanes of sums, and adds those of onto.
func move(sums, by reg.VecVirtual, onto Op) {
	low := ZMM()
	VPCLMULQDQ(U8(0x00), by, sums, low)
	VPCLMULQDQ(U8(0x11), by, sums, sums)
	VPTERNLOGQ(U8(xor3), onto, low, sums)
}

// absorb runs a checksum, without its inversions, over n bytes.
func absorb(sum reg.GPVirtual, at Mem, n int) {
	switch n {
	case 1:
		CRC32B(at, sum.As32())
	case 2:
		CRC32W(at, sum.As32())
	case 4:
		CRC32L(at, sum.As32())
	default:
		for i := 0; i < n; i += 8 {
			CRC32Q(at.Offset(i), sum)
		}
	}
}

// shrink gives a register that stands for a block.
func shrink(at Mem) reg.VecVirtual {
	lanes, sum := ZMM(), GP64()
	XORL(sum.As32(), sum.As32())
	absorb(sum, at, lead)
	VMOVD(sum.As32(), lanes.AsX())
	VPXORQ(at.Offset(lead), lanes, lanes)
	return lanes
}

var byBlock, byTwo, byAll, byWide, toLastLane Mem

func main() {
	ConstraintExpr("!purego")
	byBlock, byTwo, byAll = factors("byBlock", block), factors("byTwo", 2*block), factors("byAll", ways*block)
	byWide, toLastLane = factors("byWide", wide), factors("toLastLane", 48, 32, 16, 0)
	fold()
	foldBatches()
	Generate()
}

func fold() {
	TEXT("fold", NOSPLIT, "func(sum uint32, data []byte) uint32")
	sum := GP64()
	Load(Param("sum"), sum.As32())
	update(sum, Mem{Base: Load(Param("data").Base(), GP64())}, Load(Param("data").Len(), GP64()))
	VZEROUPPER()
	Store(sum.As32(), ReturnIndex(0))
	RET()
}

// foldBatches writes to no memory between batches, so the processor works on several at once.
func foldBatches() {
	const lengthAt, uncounted, sumAt, unchecked = 8, 12, 17, 21
	TEXT("foldBatches", NOSPLIT, "func(data []byte) int")
	start, rest := Load(Param("data").Base(), GP64()), Load(Param("data").Len(), GP64())
	size, sum, stored, at, left := GP64(), GP64(), GP32(), GP64(), GP64()
	Label("next")
	CMPQ(rest, U8(unchecked))
	JB(LabelRef("done"))
	MOVL(Mem{Base: start, Disp: lengthAt}, size.As32())
	BSWAPL(size.As32())
	ADDQ(U8(uncounted), size)
	CMPQ(size, rest)
	JA(LabelRef("done"))
	MOVQ(size, left)
	SUBQ(U8(unchecked), left)
	JB(LabelRef("done"))
	LEAQ(Mem{Base: start, Disp: unchecked}, at)
	XORL(sum.As32(), sum.As32())
	update(sum, Mem{Base: at}, left)
	MOVL(Mem{Base: start, Disp: sumAt}, stored)
	BSWAPL(stored)
	CMPL(stored, sum.As32())
	JNE(LabelRef("done"))
	ADDQ(size, start)
	SUBQ(size, rest)
	JMP(LabelRef("next"))
	Label("done")
	VZEROUPPER()
	held := Load(Param("data").Len(), GP64())
	SUBQ(rest, held)
	Store(held, ReturnIndex(0))
	RET()
}

// update runs a checksum over the bytes that are left.
func update(sum reg.GPVirtual, at Mem, left reg.Register) {
	pass := func(n int) {
		ADDQ(U32(n), at.Base)
		SUBQ(U32(n), left)
	}
	// while repeats a step over n bytes for as long as so many are left.
	while := func(n int, step func()) {
		again, done := fmt.Sprint("by", n), fmt.Sprint("below", n)
		CMPQ(left, U32(n))
		JB(LabelRef(done))
		Label(again)
		step()
		pass(n)
		CMPQ(left, U32(n))
		JAE(LabelRef(again))
		Label(done)
	}

	NOTL(sum.As32())
	CMPQ(left, U32(wide))
	JB(LabelRef("tail"))
	first := ZMM()
	VMOVD(sum.As32(), first.AsX())
	VPXORQ(at, first, first)
	pass(wide)
	CMPQ(left, U32((ways-1)*block))
	JB(LabelRef("single"))

	Comment("Four blocks at a time, and then those four into one.")
	sums := []reg.VecVirtual{first}
	for i := range ways - 1 {
		sums = append(sums, shrink(at.Offset(i*block)))
	}
	pass((ways - 1) * block)
	far := forAllLanes(byAll)
	while(ways*block, func() {
		for i, s := range sums {
			move(s, far, shrink(at.Offset(i*block)))
		}
	})
	next := forAllLanes(byBlock)
	move(first, next, sums[1])
	move(sums[2], next, sums[3])
	move(first, forAllLanes(byTwo), sums[2])

	Label("single")
	near := forAllLanes(byWide)
	while(wide, func() { move(first, near, at) })

	Comment("Four lanes into one, and that into a checksum.")
	by, last, upper, word := ZMM(), ZMM(), ZMM(), GP64()
	VMOVDQU64(toLastLane, by)
	VEXTRACTI32X4(U8(3), first, last.AsX())
	move(first, by, last)
	VEXTRACTI64X4(U8(1), first, upper.AsY())
	VPXOR(upper.AsY(), first.AsY(), first.AsY())
	VEXTRACTI128(U8(1), first.AsY(), upper.AsX())
	VPXOR(upper.AsX(), first.AsX(), first.AsX())
	XORL(sum.As32(), sum.As32())
	VMOVQ(first.AsX(), word)
	CRC32Q(word, sum)
	VPEXTRQ(U8(1), first.AsX(), word)
	CRC32Q(word, sum)

	Label("tail")
	Comment("What fills no register, by the bits of its length.")
	for n := wide / 2; n > 0; n /= 2 {
		skip := fmt.Sprint("no", n)
		TESTQ(U32(n), left)
		JZ(LabelRef(skip))
		absorb(sum, at, n)
		ADDQ(U32(n), at.Base)
		Label(skip)
	}
	NOTL(sum.As32())
}
