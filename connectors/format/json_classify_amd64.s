#include "go_asm.h"
#include "textflag.h"

// TABLE defines a vector whose two halves each hold the same 16 bytes, and SPLAT one of a single byte.
#define TABLE(name, low, high) \
	DATA name<>+0(SB)/8, $(low); \
	DATA name<>+8(SB)/8, $(high); \
	DATA name<>+16(SB)/8, $(low); \
	DATA name<>+24(SB)/8, $(high); \
	GLOBL name<>(SB), RODATA|NOPTR, $32
#define SPLAT(name, c) TABLE(name, c*0x0101010101010101, c*0x0101010101010101)

SPLAT(quote, 0x22)
SPLAT(backslash, 0x5c)
SPLAT(colon, 0x3a)
SPLAT(comma, 0x2c)
SPLAT(openBrace, 0x7b)
SPLAT(closeBrace, 0x7d)
SPLAT(zero, 0x30)
SPLAT(minus, 0x2d)
SPLAT(point, 0x2e)
SPLAT(caseBit, 0x20)
SPLAT(lastControl, 0x1f)
SPLAT(five, 0x05)
SPLAT(nine, 0x09)
SPLAT(letterA, 0x61)
SPLAT(letterB, 0x62)
SPLAT(letterE, 0x65)
SPLAT(letterF, 0x66)
SPLAT(letterL, 0x6c)
SPLAT(letterN, 0x6e)
SPLAT(letterR, 0x72)
SPLAT(letterS, 0x73)
SPLAT(letterT, 0x74)
SPLAT(letterU, 0x75)

// A byte is in one of these sets if it equals the entry for its low four bits.
TABLE(spaces, 0x8080808080808020, 0x80800d80800a0980)  // space, tab, newline, return
TABLE(escapes, 0x8066807480728080, 0x2f6e805c80808080) // \ / f n r t

// STORE keeps the top bit of each byte as 32 bits of a class.
#define STORE(bytes, class) \
	VPMOVMSKB bytes, AX; \
	MOVL      AX, class(DI)

#define EQUAL(bytes, value, class) \
	VPCMPEQB value<>(SB), bytes, Y5; \
	STORE(Y5, class)

// ALSO clears the marks in Y6 of the bytes that differ from a value.
#define ALSO(bytes, value) \
	VPCMPEQB value<>(SB), bytes, Y5; \
	VPAND    Y5, Y6, Y6

// WITHIN marks the bytes from first to first+span.
#define WITHIN(bytes, first, span, marks) \
	VPSUBB   first<>(SB), bytes, marks; \
	VPMINUB  span<>(SB), marks, Y5; \
	VPCMPEQB Y5, marks, marks

// func classify(text unsafe.Pointer, into []classes)
TEXT ·classify(SB), NOSPLIT, $0-32
	MOVQ    text+0(FP), SI
	MOVQ    into_base+8(FP), DI
	MOVQ    into_len+16(FP), CX
	ADDQ    CX, CX
	VMOVDQU spaces<>(SB), Y10
	VMOVDQU escapes<>(SB), Y11

	// Each turn takes half a block, and DX is then the way to the next half of each class.
	MOVQ $4, DX

half:
	VMOVDQU (SI), Y0
	VMOVDQU 1(SI), Y1
	VMOVDQU 2(SI), Y2
	VMOVDQU 3(SI), Y3
	VMOVDQU 4(SI), Y4

	EQUAL(Y0, backslash, classes_backslash)
	EQUAL(Y0, colon, classes_colon)
	EQUAL(Y0, comma, classes_comma)
	EQUAL(Y0, zero, classes_zero)
	EQUAL(Y0, minus, classes_minus)
	EQUAL(Y0, point, classes_point)
	EQUAL(Y0, letterU, classes_u)

	VPSHUFB  Y0, Y10, Y6
	VPCMPEQB Y0, Y6, Y6
	STORE(Y6, classes_space)
	VPMINUB  lastControl<>(SB), Y0, Y6
	VPCMPEQB Y0, Y6, Y6
	STORE(Y6, classes_control)

	VPCMPEQB quote<>(SB), Y0, Y7
	STORE(Y7, classes_quote)
	VPSHUFB  Y0, Y11, Y6
	VPCMPEQB Y0, Y6, Y6
	VPCMPEQB letterB<>(SB), Y0, Y5
	VPOR     Y5, Y6, Y6
	VPOR     Y7, Y6, Y6
	STORE(Y6, classes_escapable)

	// The bit that makes a letter small also makes a bracket a brace.
	VPOR caseBit<>(SB), Y0, Y8
	EQUAL(Y8, openBrace, classes_open)
	EQUAL(Y8, closeBrace, classes_close)
	WITHIN(Y0, zero, nine, Y7)
	STORE(Y7, classes_digit)
	WITHIN(Y8, letterA, five, Y6)
	VPOR Y7, Y6, Y6
	STORE(Y6, classes_hex)

	VPCMPEQB letterT<>(SB), Y0, Y6
	ALSO(Y1, letterR)
	ALSO(Y2, letterU)
	ALSO(Y3, letterE)
	VMOVDQA  Y6, Y7
	VPCMPEQB letterN<>(SB), Y0, Y6
	ALSO(Y1, letterU)
	ALSO(Y2, letterL)
	ALSO(Y3, letterL)
	VPOR     Y7, Y6, Y6
	STORE(Y6, classes_word4)
	VPCMPEQB letterF<>(SB), Y0, Y6
	ALSO(Y1, letterA)
	ALSO(Y2, letterL)
	ALSO(Y3, letterS)
	ALSO(Y4, letterE)
	STORE(Y6, classes_word5)

	ADDQ $32, SI
	ADDQ DX, DI
	XORQ $(4^(classes__size-4)), DX
	DECQ CX
	JNZ  half
	VZEROUPPER
	RET
