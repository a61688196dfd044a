#include "go_asm.h"
#include "textflag.h"

// counting holds the numbers from 0 to 63.
DATA counting<>+0(SB)/8, $0x0706050403020100
DATA counting<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA counting<>+16(SB)/8, $0x1716151413121110
DATA counting<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA counting<>+32(SB)/8, $0x2726252423222120
DATA counting<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA counting<>+48(SB)/8, $0x3736353433323130
DATA counting<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL counting<>(SB), RODATA|NOPTR, $64

// BYTES and WORDS fill a vector with one value.
#define BYTES(value, vector) MOVL $(value), AX; VPBROADCASTB AX, vector
#define WORDS(value, vector) MOVL $(value), AX; VPBROADCASTW AX, vector

// EQUAL marks the bytes of Z0 that equal those of a vector, and KIND those whose kinds, in Z1, have its bit.
#define EQUAL(vector, marks) VPCMPEQB vector, Z0, K1; KMOVQ K1, marks
#define KIND(vector, marks) VPTESTMB vector, Z1, K1; KMOVQ K1, marks

#define PLACES group_index+jsonIndex_places
#define TOKENS group_index+jsonIndex_tokens
#define FIELDS group_index+jsonIndex_fields

// STRINGS marks in BX each string from its opening quote up to its closing one, given the quotes in AX.
// As Langdale and Lemire show, a carry-less product with all ones gives each bit the parity of those up to it.
#define STRINGS \
	VMOVQ      AX, X2; \
	VPCLMULQDQ $0, X14, X2, X2; \
	VMOVQ      X2, BX; \
	XORQ       R12, BX; \
	MOVQ       BX, R12; \
	SARQ       $63, R12

// func squeeze(in *group, records [][]byte) (rows, tokens int)
//
// DI is the group, R8 the record's slice and R9 its row. SI is the rest of its text, and CX how long that is.
// R10 is the size of the group's text, also in each word of Z16, and R11 the number of tokens.
// At the edge of a block, R12 is all ones within a string, and R13 is 1 within a rough one.
TEXT ·squeeze(SB), NOSPLIT, $24-48
	MOVQ      in+0(FP), DI
	MOVQ      records_base+8(FP), R8
	XORL      R9, R9
	XORL      R10, R10
	XORL      R11, R11
	XORL      R12, R12
	XORL      R13, R13
	MOVQ      R9, escaped-16(SP)
	MOVQ      R9, hex-24(SP)
	VPCMPEQB  X14, X14, X14
	VPXORQ    Z16, Z16, Z16
	WORDS(const_blockBytes, Z17)
	VMOVDQU64 counting<>(SB), Z18
	BYTES(0x20, Z19)
	BYTES(0x22, Z20)
	BYTES(0x5c, Z21)
	BYTES(0x75, Z22)
	BYTES(const_roughQuote, Z23)
	BYTES(const_escapableKind, Z24)
	BYTES(const_hexKind, Z25)
	BYTES(const_spaceKind, Z26)
	VMOVDQU64 ·byteKinds+0(SB), Z27
	VMOVDQU64 ·byteKinds+64(SB), Z28

record:
	MOVQ R11, before-8(SP)
	MOVQ 0(R8), SI
	MOVQ 8(R8), CX
	LEAQ (R10)(CX*1), AX
	CMPQ AX, $const_groupRoom
	JA   done
	MOVW R10, group_origins(DI)(R9*2)

block:
	// Spaces stand in for whatever lies past the record's end, which is not touched.
	MOVQ      $-1, AX
	BZHIQ     CX, AX, BX
	CMPQ      CX, $const_blockBytes
	CMOVQLT   BX, AX
	KMOVQ     AX, K1
	VMOVDQA64 Z19, Z0
	VMOVDQU8  (SI), K1, Z0
	VMOVDQU64 Z0, group_text(DI)(R10*1)

	// As signed numbers, control characters and all that is not ASCII are less than a space.
	EQUAL(Z20, AX)
	EQUAL(Z21, R14)
	VPCMPGTB Z0, Z19, K2
	KMOVQ    K2, R15
	MOVQ     R14, DX
	ORQ      R15, DX
	ORQ      R13, DX
	JNZ      rough
	STRINGS
	VPCMPGTB Z19, Z0, K1
	KMOVQ    K1, DX

keep:
	// DX marks what is not space.
	ANDNQ         DX, BX, DX
	ORQ           AX, DX
	KMOVQ         DX, K1
	VPCOMPRESSB.Z Z0, K1, Z3
	VMOVDQU64     Z3, TOKENS(DI)(R11*1)
	VPCOMPRESSB.Z Z18, K1, Z4
	VPMOVZXBW     Y4, Z5
	VPADDW        Z16, Z5, Z5
	VMOVDQU64     Z5, PLACES(DI)(R11*2)
	VEXTRACTI64X4 $1, Z4, Y5
	VPMOVZXBW     Y5, Z5
	VPADDW        Z16, Z5, Z5
	VMOVDQU64     Z5, PLACES+64(DI)(R11*2)
	POPCNTQ       DX, DX
	ADDQ          DX, R11
	VPADDW        Z17, Z16, Z16
	ADDQ          $const_blockBytes, R10
	ADDQ          $const_blockBytes, SI
	SUBQ          $const_blockBytes, CX
	JG            block

	MOVQ  before-8(SP), AX
	LEAQ  2(AX), BX
	CMPQ  R11, BX
	JLE   decline
	TESTQ R12, R12
	JNZ   decline
	CMPB  TOKENS(DI)(AX*1), $0x7b
	JNE   decline
	DECQ  R11
	CMPB  TOKENS(DI)(R11*1), $0x7d
	JNE   decline
	MOVB  $const_recordToken, TOKENS(DI)(AX*1)
	ADDQ  $24, R8
	INCQ  R9
	CMPQ  R9, records_len+16(FP)
	JAE   done
	CMPQ  R10, $const_groupBytes
	JB    record
	JMP   done

rough:
	// A run of backslashes, in R14, escapes every other byte from its start. DX comes to mark those.
	MOVBLZX escaped-16(SP), DX
	ANDNQ   R14, DX, R14
	LEAQ    (DX)(R14*2), DX
	MOVQ    $0x5555555555555555, R15
	ANDNQ   R14, R15, BX
	ANDNQ   BX, DX, BX
	ADDQ    R14, BX
	SETCS   escaped-16(SP)
	ADDQ    BX, BX
	XORQ    R15, BX
	ANDQ    BX, DX
	ANDNQ   AX, DX, AX

	// Only some bytes can be escaped, and four hexadecimal digits follow a u. K3 marks what is not ASCII.
	VPMOVB2M   Z0, K3
	KNOTQ      K3, K4
	VMOVDQA64  Z0, Z1
	VPERMI2B.Z Z28, Z27, K4, Z1
	KIND(Z24, BX)
	ANDNQ      DX, BX, BX
	JNZ        decline
	EQUAL(Z22, BX)
	ANDQ       BX, DX
	MOVL       $0x1e, BX
	MULXQ      BX, R15, DX
	ORQ        hex-24(SP), R15
	MOVQ       DX, hex-24(SP)
	KIND(Z25, BX)
	ANDNQ      R15, BX, BX
	JNZ        decline

	// Within a string no control character is allowed, and outside one only spaces are, and only ASCII.
	STRINGS
	KMOVQ K2, R15
	KIND(Z26, DX)
	ANDNQ R15, DX, DX
	ANDNQ DX, BX, DX
	JNZ   decline
	KMOVQ K3, DX
	XORQ  DX, R15
	TESTQ BX, R15
	JNZ   decline

	// Adding a string's marks to those of its rough bytes carries one to its closing quote.
	ORQ      DX, R14
	ANDQ     BX, R14
	NEGQ     R13
	ADCQ     BX, R14
	SBBQ     R13, R13
	NEGQ     R13
	ANDNQ    R14, BX, R14
	VPCMPGTB Z19, Z0, K1
	KMOVQ    K1, DX
	KMOVQ    R14, K1
	VMOVDQU8 Z23, K1, Z0
	JMP      keep

decline:
	MOVQ before-8(SP), R11

done:
	MOVQ R9, rows+32(FP)
	MOVQ R11, tokens+40(FP)
	VZEROUPPER
	RET

// SPELL marks in K1 where four letters start. Z2 to Z4 hold the tokens that follow those of Z0.
#define SPELL(a, b, c, d) \
	VPCMPEQB a, Z0, K1; \
	VPCMPEQB b, Z2, K1, K1; \
	VPCMPEQB c, Z3, K1, K1; \
	VPCMPEQB d, Z4, K1, K1

// SPACED marks which of 32 tokens are not one place on from the one before. The first token of all is no atom, so its mark is not used.
#define SPACED(half) \
	VMOVDQU64 (64*half)(BX), Z5; \
	VPSUBW    (64*half-2)(BX), Z5, Z5; \
	VPCMPW    $4, Z7, Z5, K1; \
	KMOVD     K1, classes_spaced+4*half(DI)

// func classify(x *jsonIndex, blocks int)
TEXT ·classify(SB), NOSPLIT, $0-16
	MOVQ      x+0(FP), DI
	MOVQ      blocks+8(FP), CX
	LEAQ      jsonIndex_tokens(DI), SI
	LEAQ      jsonIndex_places(DI), BX
	ADDQ      $jsonIndex_blocks, DI
	WORDS(1, Z7)
	VMOVDQU64 ·tokenKinds+0(SB), Z8
	VMOVDQU64 ·tokenKinds+64(SB), Z9
	BYTES(const_quoteKind, Z10)
	BYTES(const_commaKind, Z11)
	BYTES(const_openKind, Z12)
	BYTES(const_closeKind, Z13)
	BYTES(const_digitKind, Z14)
	BYTES(const_atomKind, Z16)
	BYTES(const_recordToken, Z17)
	BYTES(0x3a, Z18) // :
	BYTES(0x30, Z19) // 0
	BYTES(0x2d, Z20) // -
	BYTES(0x2e, Z21) // .
	BYTES(0x61, Z22) // a
	BYTES(0x65, Z23) // e
	BYTES(0x66, Z24) // f
	BYTES(0x6c, Z25) // l
	BYTES(0x6e, Z26) // n
	BYTES(0x72, Z27) // r
	BYTES(0x73, Z28) // s
	BYTES(0x74, Z29) // t
	BYTES(0x75, Z30) // u

block:
	VMOVDQU64 (SI), Z0
	VMOVDQA64 Z0, Z1
	VPERMI2B  Z9, Z8, Z1
	KIND(Z10, classes_quote(DI))
	KIND(Z11, classes_comma(DI))
	KIND(Z12, classes_open(DI))
	KIND(Z13, classes_close(DI))
	KIND(Z14, classes_digit(DI))
	KIND(Z16, classes_atom(DI))
	EQUAL(Z17, classes_record(DI))
	EQUAL(Z18, classes_colon(DI))
	EQUAL(Z19, classes_zero(DI))
	EQUAL(Z20, classes_minus(DI))
	EQUAL(Z21, classes_point(DI))
	SPACED(0)
	SPACED(1)

	VMOVDQU64 1(SI), Z2
	VMOVDQU64 2(SI), Z3
	VMOVDQU64 3(SI), Z4
	SPELL(Z29, Z27, Z30, Z23)
	KMOVQ     K1, K2
	SPELL(Z26, Z30, Z25, Z25)
	KORQ      K1, K2, K1
	KMOVQ     K1, classes_word4(DI)
	SPELL(Z24, Z22, Z25, Z28)
	VPCMPEQB  4(SI), Z23, K1, K1
	KMOVQ     K1, classes_word5(DI)

	ADDQ $const_blockBytes, SI
	ADDQ $(2*const_blockBytes), BX
	ADDQ $classes__size, DI
	DECQ CX
	JNZ  block
	VZEROUPPER
	RET

// func listFields(x *jsonIndex, blocks int) int
TEXT ·listFields(SB), NOSPLIT, $0-24
	MOVQ      x+0(FP), DI
	XORL      CX, CX
	XORL      DX, DX
	VMOVDQU64 counting<>(SB), Z1
	VPXOR     Y2, Y2, Y2
	WORDS(const_blockBytes, Y3)

block:
	// A field has at least five tokens, so fewer than 16 start in a block.
	MOVQ          jsonIndex_separators(DI)(CX*8), AX
	KMOVQ         AX, K1
	VPCOMPRESSB.Z Z1, K1, Z0
	VPMOVZXBW     X0, Y4
	VPADDW        Y2, Y4, Y4
	VMOVDQU       Y4, jsonIndex_fields(DI)(DX*2)
	VPADDW        Y3, Y2, Y2
	POPCNTQ       AX, AX
	ADDQ          AX, DX
	INCQ          CX
	CMPQ          CX, blocks+8(FP)
	JB            block
	MOVQ          DX, ret+16(FP)
	VZEROUPPER
	RET

// func matchNames(in *group, t *fieldTable, from, count, row int) (field, itsRow, slot int)
TEXT ·matchNames(SB), NOSPLIT, $0-64
	MOVQ in+0(FP), DI
	MOVQ t+8(FP), SI
	MOVQ from+16(FP), CX
	MOVQ count+24(FP), R8
	MOVQ row+32(FP), R9
	MOVQ fieldTable_names(SI), R10
	MOVQ fieldTable_lanes(SI), R11
	MOVQ fieldTable_chosen(SI), R12
	MOVQ $-1, R13

field:
	// A recordToken, being less than a comma, starts the next row.
	MOVWLZX    FIELDS(DI)(CX*2), AX
	CMPB       TOKENS(DI)(AX*1), $0x2c
	ADCQ       $0, R9
	MOVWLZX    PLACES+2*const_nameToken(DI)(AX*2), BX
	MOVWLZX    PLACES+2*const_nameToken+2(DI)(AX*2), DX
	SUBL       BX, DX
	BZHIQ      DX, R13, AX
	KMOVQ      AX, K1
	CMPL       DX, $32
	JA         long
	VMOVDQU8.Z group_text(DI)(BX*1), K1, Y0
	VMOVDQA    Y0, Y1

hash:
	// Rounds of AES fold the name in half, and mix it into the slot's number in DX.
	VEXTRACTI128 $1, Y1, X2
	VAESENC      X2, X1, X1
	VAESENC      X2, X1, X1
	VAESENC      X2, X1, X1
	VMOVD        X1, DX

probe:
	ANDL     $((1<<const_slotBits)-1), DX
	MOVWLZX  fieldTable_slots(SI)(DX*2), AX
	MOVL     AX, BX
	SHLL     $6, BX
	VPCMPD   $4, (R10)(BX*1), Z0, K2
	KORTESTW K2, K2
	JNZ      other
	MOVL     (R11)(AX*4), AX
	ADDQ     R9, AX
	INCQ     CX
	MOVW     CX, (R12)(AX*2)
	CMPQ     CX, R8
	JB       field

done:
	MOVQ CX, field+40(FP)
	MOVQ R9, itsRow+48(FP)
	MOVQ DX, slot+56(FP)
	VZEROUPPER
	RET

other:
	TESTL AX, AX
	JZ    done
	INCL  DX
	JMP   probe

long:
	CMPL          DX, $const_blockBytes
	JA            done
	VMOVDQU8.Z    group_text(DI)(BX*1), K1, Z0
	VEXTRACTI64X4 $1, Z0, Y1
	VAESENC       Y0, Y1, Y1
	JMP           hash
