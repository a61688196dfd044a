#include "go_asm.h"
#include "textflag.h"

// BYTES fills a vector with one value.
#define BYTES(value, x, y) MOVL value, AX; VMOVD AX, x; VPBROADCASTB x, y

// NONDIGITS marks in BX which of the 32 bytes at AX are not digits. Adding Y5 makes the digits the ten least signed bytes.
#define NONDIGITS \
	VPADDB    (DI)(AX*1), Y5, Y0; \
	VPCMPGTB  Y6, Y0, Y0; \
	VPMOVMSKB Y0, BX

// func stepOverField(in *group, step *stencilStep, rows int, values *[groupRows]span)
//
// DI is the text, SI the cursors, CX the row and AX its cursor.
TEXT ·stepOverField(SB), NOSPLIT, $0-32
	MOVQ    in+0(FP), DI
	LEAQ    group_cursors(DI), SI
	ADDQ    $group_text, DI
	MOVQ    step+8(FP), R8
	VMOVDQU stencilStep_prefix(R8), Y1
	MOVQ    stencilStep_size(R8), R9
	MOVL    $-1, R10
	BZHIL   R9, R10, R10
	MOVQ    rows+16(FP), CX
	DECQ    CX
	MOVQ    values+24(FP), R11
	CMPQ    stencilStep_column(R8), $const_endRecord
	JEQ     brace
	BYTES($0x22, X2, Y2)
	BYTES($0x5c, X3, Y3)
	BYTES($0x20, X4, Y4)
	BYTES($0x50, X5, Y5)
	BYTES($0x89, X6, Y6)

field:
	MOVWLZX   (SI)(CX*2), AX
	VPCMPEQB  (DI)(AX*1), Y1, Y0
	VPMOVMSKB Y0, BX
	ANDNL     R10, BX, BX
	JNZ       misfit
	ADDL      R9, AX
	MOVBLZX   (DI)(AX*1), DX
	CMPL      DX, $0x22
	JNE       bare
	INCL      AX
	MOVW      AX, span_start(R11)(CX*4)

string:
	// As signed numbers, control characters and all that is not ASCII are less than a space.
	VMOVDQU   (DI)(AX*1), Y0
	VPCMPEQB  Y0, Y2, Y7
	VPCMPEQB  Y0, Y3, Y8
	VPCMPGTB  Y0, Y4, Y0
	VPOR      Y7, Y8, Y8
	VPOR      Y8, Y0, Y0
	VPMOVMSKB Y0, BX
	ADDL      $32, AX
	TZCNTL    BX, BX
	JCS       string
	LEAL      -32(AX)(BX*1), AX
	CMPB      (DI)(AX*1), $0x22
	JNE       misfit
	MOVW      AX, span_end(R11)(CX*4)
	INCL      AX

next:
	MOVW AX, (SI)(CX*2)
	DECQ CX
	JGE  field
	VZEROUPPER
	RET

bare:
	// A number may be cut short at an exponent or a 33rd digit, but then the next prefix does not follow.
	MOVW    AX, span_start(R11)(CX*4)
	CMPL    DX, $0x39
	JA      word
	CMPL    DX, $0x2e
	ADCL    $0, AX
	CMPL    DX, $0x2d
	JB      misfit
	NONDIGITS
	TZCNTL  BX, BX
	JZ      misfit
	MOVL    $1, DX
	CMPB    (DI)(AX*1), $0x30
	CMOVLEQ DX, BX
	ADDL    BX, AX
	CMPB    (DI)(AX*1), $0x2e
	JEQ     fraction

value:
	MOVW AX, span_end(R11)(CX*4)
	MOVW AX, (SI)(CX*2)
	DECQ CX
	JGE  field
	VZEROUPPER
	RET

fraction:
	INCL   AX
	NONDIGITS
	TZCNTL BX, BX
	JZ     misfit
	ADDL   BX, AX
	JMP    value

word:
	MOVL (DI)(AX*1), DX
	ADDL $4, AX
	CMPL DX, $const_nullWord
	JEQ  value
	CMPL DX, $const_trueWord
	JEQ  value
	CMPL DX, $(const_falseWord&0xffffffff)
	JNE  misfit
	INCL AX
	CMPB -1(DI)(AX*1), $(const_falseWord>>32)
	JEQ  value

misfit:
	MOVL $0, (R11)(CX*4)
	MOVL $const_deadEnd, AX
	JMP  next

brace:
	MOVWLZX   (SI)(CX*2), AX
	VPCMPEQB  (DI)(AX*1), Y1, Y0
	VPMOVMSKB Y0, BX
	ADDL      R9, AX
	MOVL      $const_deadEnd, DX
	ANDNL     R10, BX, BX
	CMOVLNE   DX, AX
	MOVW      AX, (SI)(CX*2)
	DECQ      CX
	JGE       brace
	VZEROUPPER
	RET

// SKIP moves AX to the first byte that is zero or is that of one of two vectors.
#define SKIP(again, one, other) \
again: \
	VMOVDQU   (DI)(AX*1), Y0; \
	VPCMPEQB  Y0, one, Y7; \
	VPCMPEQB  Y0, other, Y8; \
	VPCMPEQB  Y0, Y5, Y0; \
	VPOR      Y7, Y8, Y8; \
	VPOR      Y8, Y0, Y0; \
	VPMOVMSKB Y0, BX; \
	ADDL      $32, AX; \
	TZCNTL    BX, BX; \
	JCS       again; \
	LEAL      -32(AX)(BX*1), AX

// func stepOverCell(in *group, step *cellStep, rows int, values *[groupRows]span)
TEXT ·stepOverCell(SB), NOSPLIT, $0-32
	MOVQ         in+0(FP), DI
	LEAQ         group_cursors(DI), SI
	ADDQ         $group_text, DI
	MOVQ         step+8(FP), R8
	VPBROADCASTB cellStep_delimiter(R8), Y1
	VPBROADCASTB cellStep_special(R8), Y2
	VPBROADCASTB cellStep_escape(R8), Y3
	VPXOR        Y5, Y5, Y5
	MOVL         cellStep_quote(R8), R9
	MOVBLZX      cellStep_after(R8), R10
	MOVQ         rows+16(FP), CX
	DECQ         CX
	MOVQ         values+24(FP), R11

cell:
	MOVWLZX (SI)(CX*2), AX
	MOVBLZX (DI)(AX*1), DX
	CMPL    DX, R9
	JEQ     quoted
	MOVW    AX, span_start(R11)(CX*4)
	SKIP(plain, Y1, Y2)
	MOVW    AX, span_end(R11)(CX*4)

after:
	CMPB R10, (DI)(AX*1)
	JNE  misfit
	INCL AX

next:
	MOVW AX, (SI)(CX*2)
	DECQ CX
	JGE  cell
	VZEROUPPER
	RET

quoted:
	INCL AX
	MOVW AX, span_start(R11)(CX*4)
	SKIP(within, Y2, Y3)
	MOVW AX, span_end(R11)(CX*4)
	INCL AX
	CMPB R9, -1(DI)(AX*1)
	JEQ  after

misfit:
	MOVL $0, (R11)(CX*4)
	MOVL $const_deadEnd, AX
	JMP  next
