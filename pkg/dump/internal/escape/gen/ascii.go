package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func copyASCII() {
	TEXT("copyASCIIAVX2", NOSPLIT, "func(dst, src []byte) (copied bool)")
	Pragma("noescape")
	Doc("copyASCIIAVX2 copies src if that is ASCII, has 32 bytes or more, and fits in dst.")
	in, out, last := Load(Param("src").Base(), GP64()), Load(Param("dst").Base(), GP64()), Load(Param("src").Len(), GP64())
	at, highBits, copied := GP64(), GP32(), GP8()
	MOVB(Imm(0), copied)
	CMPQ(Load(Param("dst").Len(), GP64()), last)
	JB(LabelRef("done"))
	SUBQ(Imm(32), last)
	JB(LabelRef("done"))
	block := func(index Register) {
		text := YMM()
		VMOVDQU(Mem{Base: in, Index: index, Scale: 1}, text)
		VMOVDQU(text, Mem{Base: out, Index: index, Scale: 1})
		VPMOVMSKB(text, highBits)
		TESTL(highBits, highBits)
		JNZ(LabelRef("done"))
	}
	XORQ(at, at)
	Label("block")
	block(at)
	ADDQ(Imm(32), at)
	CMPQ(at, last)
	JB(LabelRef("block"))
	block(last)
	MOVB(Imm(1), copied)
	Label("done")
	VZEROUPPER()
	Store(copied, Return("copied"))
	RET()
}
