package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// spreads has a shuffle for each set of eight bytes that may need a backslash.
// It takes those from the low half of a lane, and the backslash from the high one.
func spreads() (all []byte) {
	for flags := range 256 {
		shuffle := make([]byte, 0, 16)
		for i := range byte(8) {
			if flags>>i&1 != 0 {
				shuffle = append(shuffle, 8)
			}
			shuffle = append(shuffle, i)
		}
		all = append(all, shuffle[:16]...)
	}
	return all
}

func avx2(c constants) {
	shuffles := table("spreads", spreads())
	k := begin("escapeAVX2", "escapeAVX2 is a kernel that takes 32 bytes at a time, and no text shorter than that.")
	CMPQ(k.left, Imm(32))
	JB(LabelRef("done"))
	lanes := func(m Mem) VecVirtual {
		v := YMM()
		VBROADCASTI128(m, v)
		return v
	}
	escaped, toLetter, backslash, lastControl := lanes(c.escaped), lanes(c.toLetter), lanes(c.backslash), lanes(c.lastControl)
	spread := GP64()
	LEAQ(shuffles, spread)

	text, special, flags := YMM(), YMM(), GP64()
	classify := func(from Mem) {
		control, bits := YMM(), GP64()
		VMOVDQU(from, text)
		VPSHUFB(text, escaped, special)
		VPCMPEQB(text, special, special)
		VPMINUB(text, lastControl, control)
		VPCMPEQB(text, control, control)
		VPTEST(control, special)
		JCC(LabelRef("done")) // a control character has no letter
		VPMOVMSKB(text, bits.As32())
		ORQ(bits, k.highBits)
		VPMOVMSKB(special, flags.As32())
	}

	Label("block")
	classify(Mem{Base: k.in})
	Label("write")
	TESTQ(flags, flags)
	JNZ(LabelRef("spread"))
	VMOVDQU(text, Mem{Base: k.out})
	JMP(LabelRef("next"))

	Label("spread")
	change, even, odd := YMM(), YMM(), YMM()
	VPSHUFB(text, toLetter, change)
	VPAND(special, change, change)
	VPXOR(change, text, text)
	VPUNPCKLQDQ(backslash, text, even)
	VPUNPCKHQDQ(backslash, text, odd)
	for i := range 4 {
		eight, index, part := []VecVirtual{even, odd}[i%2], GP64(), XMM()
		if i >= 2 {
			VEXTRACTI128(Imm(1), eight, eight.AsX())
		}
		MOVBLZX(flags.As8(), index.As32())
		SHRQ(Imm(8), flags)
		SHLQ(Imm(4), index)
		VPSHUFB(Mem{Base: spread, Index: index, Scale: 1}, eight.AsX(), part)
		VMOVDQU(part, Mem{Base: k.out, Disp: 8 * i})
		POPCNTQ(index, index)
		ADDQ(index, k.out)
	}

	Label("next")
	ADDQ(Imm(32), k.in)
	ADDQ(Imm(32), k.out)
	SUBQ(Imm(32), k.left)
	JZ(LabelRef("done"))
	CMPQ(k.left, Imm(32))
	JAE(LabelRef("block"))

	Comment("The last block ends with the text. Step back over what it shares with the one before.")
	classify(Mem{Base: k.in, Index: k.left, Scale: 1, Disp: -32})
	shared := GP64()
	SHLXL(k.left.As32(), flags.As32(), shared.As32())
	POPCNTL(shared.As32(), shared.As32())
	SUBQ(shared, k.out)
	LEAQ(Mem{Base: k.out, Index: k.left, Scale: 1, Disp: -32}, k.out)
	LEAQ(Mem{Base: k.in, Index: k.left, Scale: 1, Disp: -32}, k.in)
	MOVQ(U32(32), k.left)
	JMP(LabelRef("write"))
	k.end()
}
