package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// avx512 puts a backslash before every byte, and then drops those not wanted.
func avx512(c constants) {
	k := begin("escapeAVX512", "escapeAVX512 is a kernel that takes up to 64 bytes at a time.")
	TESTQ(k.left, k.left)
	JZ(LabelRef("done"))
	lanes := func(m Mem) VecVirtual {
		v := ZMM()
		VBROADCASTI32X4(m, v)
		return v
	}
	escaped, toLetter, backslash, lastControl := lanes(c.escaped), lanes(c.toLetter), lanes(c.backslash), lanes(c.lastControl)
	VPSRLW(Imm(8), backslash, backslash)
	evens, odds, size, bits := GP64(), GP64(), GP64(), GP64()
	MOVQ(U64(0x5555555555555555), evens)
	LEAQ(Mem{Base: evens, Index: evens, Scale: 1}, odds)

	text, present := ZMM(), K()
	Label("block")
	CMPQ(k.left, Imm(64))
	JB(LabelRef("last"))
	MOVQ(U32(64), size)
	VMOVDQU64(Mem{Base: k.in}, text)
	JMP(LabelRef("classify"))

	Label("last")
	Comment("A masked load touches no byte past the text. Those lanes get a byte that needs no escape.")
	MOVQ(k.left, size)
	MOVQ(I32(-1), bits)
	BZHIQ(size, bits, bits)
	KMOVQ(bits, present)
	VPADDB(lastControl, lastControl, text)
	VMOVDQU8(Mem{Base: k.in}, present, text)

	Label("classify")
	found, special, control, high, flags := ZMM(), K(), K(), K(), GP64()
	VPSHUFB(text, escaped, found)
	VPCMPEQB(text, found, special)
	VPCMPUB(Imm(2), lastControl, text, control) // less or equal
	KANDNQ(control, special, control)
	KORTESTQ(control, control)
	JNZ(LabelRef("done")) // a control character has no letter
	VPMOVB2M(text, high)
	KMOVQ(high, bits)
	ORQ(bits, k.highBits)
	KMOVQ(special, flags)
	VPSHUFB_Z(text, toLetter, special, found)
	VPXORQ(found, text, text)
	for half := range 2 {
		pairs, keep := ZMM(), K()
		if half == 1 {
			VEXTRACTI64X4(Imm(1), text, text.AsY())
			SHRQ(Imm(32), flags)
		}
		VPMOVZXBW(text.AsY(), pairs)
		VPSLLW(Imm(8), pairs, pairs)
		VPORQ(backslash, pairs, pairs)
		PDEPQ(evens, flags, bits)
		ORQ(odds, bits)
		KMOVQ(bits, keep)
		VPCOMPRESSB_Z(pairs, keep, pairs) // straight to memory, it is slow on AMD's processors
		VMOVDQU64(pairs, Mem{Base: k.out, Disp: 32 * half})
		POPCNTL(flags.As32(), bits.As32())
		ADDQ(bits, k.out)
	}
	ADDQ(size, k.in)
	ADDQ(size, k.out)
	SUBQ(size, k.left)
	JNZ(LabelRef("block"))
	k.end()
}
