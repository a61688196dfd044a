#include "go_asm.h"
#include "textflag.h"

#define PLACES group_index+jsonIndex_places
#define TOKENS group_index+jsonIndex_tokens
#define FIELDS group_index+jsonIndex_fields

// ALL is a vector of one byte.
#define ALL(c) ·repeated+32*(c)(SB)

// MARKS joins the top bits of the bytes of two vectors in one word.
#define MARKS(low, high, marks) \
	VPMOVMSKB low, marks; \
	VPMOVMSKB high, R9; \
	SHLQ      $32, R9; \
	ORQ       R9, marks

// EQUAL marks the bytes of the block in Y0 and Y1 that are c.
#define EQUAL(c, marks) \
	VPCMPEQB ALL(c), Y0, Y2; \
	VPCMPEQB ALL(c), Y1, Y3; \
	MARKS(Y2, Y3, marks)

// ROWS turns each byte into the bit that stands for its high four bits in an asciiSet.
#define ROWS(bytes, rows) \
	VPSRLW  $4, bytes, rows; \
	VPAND   ALL(0x0f), rows, rows; \
	VPSHUFB rows, Y11, rows

// OUTSIDE marks the bytes of the block that are not in an asciiSet, given their ROWS in Y4 and Y5.
#define OUTSIDE(set, marks) \
	VBROADCASTI128 set(SB), Y3; \
	VPSHUFB        Y0, Y3, Y2; \
	VPSHUFB        Y1, Y3, Y3; \
	VPAND          Y4, Y2, Y2; \
	VPAND          Y5, Y3, Y3; \
	VPCMPEQB       Y10, Y2, Y2; \
	VPCMPEQB       Y10, Y3, Y3; \
	MARKS(Y2, Y3, marks)

// ROUGHEN puts a roughQuote at each byte that the low half of R14 marks.
#define ROUGHEN(bytes) \
	VMOVD        R14, X2; \
	VPBROADCASTD X2, Y2; \
	VPSHUFB      eighths<>(SB), Y2, Y2; \
	VPAND        Y11, Y2, Y2; \
	VPCMPEQB     Y11, Y2, Y2; \
	VPBLENDVB    Y2, ALL(const_roughQuote), bytes, bytes

// eighths holds which byte of a word of marks has the mark of each of 32 bytes.
DATA eighths<>+0(SB)/8, $0x0000000000000000
DATA eighths<>+8(SB)/8, $0x0101010101010101
DATA eighths<>+16(SB)/8, $0x0202020202020202
DATA eighths<>+24(SB)/8, $0x0303030303030303
GLOBL eighths<>(SB), RODATA|NOPTR, $32

// KEEP8 appends the tokens that the low byte of DX marks, and their places.
// They are among the eight from an offset in 16 bytes. BX is packings.
#define KEEP8(bytes, offset) \
	MOVBLZX   DX, AX; \
	SHRQ      $8, DX; \
	VPADDB    (BX)(AX*8), offset, X2; \
	VPSHUFB   X2, bytes, X3; \
	VMOVQ     X3, TOKENS(DI)(R11*1); \
	VPMOVZXBW X2, X2; \
	VPADDW    X12, X2, X2; \
	VMOVDQU   X2, PLACES(DI)(R11*2); \
	POPCNTL   AX, AX; \
	ADDQ      AX, R11

#define KEEP16(bytes) \
	KEEP8(bytes, X10); \
	KEEP8(bytes, X9); \
	VPADDW X8, X12, X12

// STRINGS marks in BX each string from its opening quote up to its closing one, given the quotes in AX.
// As Langdale and Lemire show, a carry-less product with all ones gives each bit the parity of those up to it.
#define STRINGS \
	VMOVQ      AX, X2; \
	VPCLMULQDQ $0, X14, X2, X2; \
	VMOVQ      X2, BX; \
	XORQ       R12, BX; \
	MOVQ       BX, R12; \
	SARQ       $63, R12

#define PAGE 4096

// func squeeze(in *group, records [][]byte) (rows, tokens int)
//
// DI is the group and R8 the record's slice. SI is the rest of its text, and CX how long that is.
// R10 is the size of the group's text, which KEEP16 has in each word of X12, and R11 the number of tokens.
// At the edge of a block, R12 is all ones within a string, and R13 is 1 within a rough one.
TEXT ·squeeze(SB), NOSPLIT, $24-48
	MOVQ         in+0(FP), DI
	MOVQ         records_base+8(FP), R8
	XORL         R10, R10
	XORL         R11, R11
	XORL         R12, R12
	XORL         R13, R13
	MOVQ         R10, rows+32(FP)
	MOVQ         R10, escaped-16(SP)
	MOVQ         R10, hex-24(SP)
	VPMOVZXBW    ALL(16), X8
	VMOVDQU      ALL(8), X9
	VPXOR        Y10, Y10, Y10
	MOVQ         $0x8040201008040201, AX
	VMOVQ        AX, X11
	VPBROADCASTQ X11, Y11
	VPXOR        X12, X12, X12
	VMOVDQU      ALL(' '), Y13
	VPCMPEQB     X14, X14, X14

record:
	MOVQ  R11, before-8(SP)
	MOVQ  0(R8), SI
	MOVQ  8(R8), CX
	TESTQ CX, CX
	JZ    done
	LEAQ  (R10)(CX*1), AX
	CMPQ  AX, $const_groupRoom
	JA    done
	MOVQ  rows+32(FP), AX
	MOVW  R10, group_origins(DI)(AX*2)

block:
	MOVL SI, AX
	ANDL $(PAGE-1), AX
	CMPL AX, $(PAGE-const_blockBytes)
	JA   straddle

load:
	// Spaces stand in for whatever lies past the record's end.
	MOVL      $const_blockBytes, AX
	CMPQ      CX, AX
	CMOVQLT   CX, AX
	LEAQ      ·leading+const_blockBytes(SB), BX
	SUBQ      AX, BX
	VMOVDQU   (BX), Y2
	VMOVDQU   32(BX), Y3
	VPBLENDVB Y2, (SI), Y13, Y0
	VPBLENDVB Y3, 32(SI), Y13, Y1
	VMOVDQU   Y0, group_text(DI)(R10*1)
	VMOVDQU   Y1, group_text+32(DI)(R10*1)

	// As signed numbers, control characters and all that is not ASCII are less than a space. Y6 and Y7 mark them.
	EQUAL('"', AX)
	VPCMPGTB  Y0, Y13, Y6
	VPCMPGTB  Y1, Y13, Y7
	VPCMPEQB  ALL('\\'), Y0, Y2
	VPCMPEQB  ALL('\\'), Y1, Y3
	VPOR      Y2, Y6, Y4
	VPOR      Y3, Y7, Y5
	VPOR      Y4, Y5, Y4
	VPMOVMSKB Y4, DX
	ORQ       R13, DX
	JNZ       rough
	STRINGS
	EQUAL(' ', DX)

keep:
	// DX marks the spaces.
	ORQ          BX, DX
	NOTQ         DX
	ORQ          AX, DX
	CMPB         ·canCompress(SB), $0
	JNE          compress
	LEAQ         ·packings(SB), BX
	KEEP16(X0)
	VEXTRACTI128 $1, Y0, X0
	KEEP16(X0)
	KEEP16(X1)
	VEXTRACTI128 $1, Y1, X1
	KEEP16(X1)

kept:
	ADDQ $const_blockBytes, R10
	ADDQ $const_blockBytes, SI
	SUBQ $const_blockBytes, CX
	JG   block

	MOVQ  before-8(SP), AX
	LEAQ  2(AX), BX
	CMPQ  R11, BX
	JLE   decline
	TESTQ R12, R12
	JNZ   decline
	CMPB  TOKENS(DI)(AX*1), $'{'
	JNE   decline
	DECQ  R11
	CMPB  TOKENS(DI)(R11*1), $'}'
	JNE   decline
	MOVB  $const_recordToken, TOKENS(DI)(AX*1)
	ADDQ  $24, R8
	MOVQ  rows+32(FP), AX
	INCQ  AX
	MOVQ  AX, rows+32(FP)
	CMPQ  AX, records_len+16(FP)
	JAE   done
	CMPQ  R10, $const_groupBytes
	JB    record
	JMP   done

compress:
	// AVX-512 does the work of the four KEEP16 at once.
	KMOVQ         DX, K1
	VINSERTI64X4  $1, Y1, Z0, Z0
	VPCOMPRESSB.Z Z0, K1, Z0
	VMOVDQU64     Z0, TOKENS(DI)(R11*1)
	VMOVDQU64     ·counting(SB), Z1
	VPCOMPRESSB.Z Z1, K1, Z1
	VPBROADCASTW  R10, Z2
	VPMOVZXBW     Y1, Z0
	VPADDW        Z2, Z0, Z0
	VMOVDQU64     Z0, PLACES(DI)(R11*2)
	VEXTRACTI64X4 $1, Z1, Y1
	VPMOVZXBW     Y1, Z0
	VPADDW        Z2, Z0, Z0
	VMOVDQU64     Z0, PLACES+64(DI)(R11*2)
	POPCNTQ       DX, DX
	ADDQ          DX, R11
	JMP           kept

straddle:
	// A load must not reach a page that the record is not on, so the record's end is first copied by bytes.
	CMPQ CX, $const_blockBytes
	JAE  load
	LEAQ group_text(DI)(R10*1), BX
	MOVQ CX, AX

copy:
	MOVBLZX -1(SI)(AX*1), DX
	MOVB    DX, -1(BX)(AX*1)
	DECQ    AX
	JNZ     copy
	MOVQ    BX, SI
	JMP     load

rough:
	// A run of backslashes, in R14, escapes every other byte from its start. DX comes to mark those.
	MARKS(Y2, Y3, R14)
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

	// Only some bytes can be escaped, and four hexadecimal digits follow a u.
	ROWS(Y0, Y4)
	ROWS(Y1, Y5)
	OUTSIDE(·escapables, BX)
	TESTQ DX, BX
	JNZ   decline
	EQUAL('u', BX)
	ANDQ  BX, DX
	MOVL  $0x1e, BX
	MULXQ BX, R15, DX
	ORQ   hex-24(SP), R15
	MOVQ  DX, hex-24(SP)
	OUTSIDE(·hexDigits, BX)
	TESTQ R15, BX
	JNZ   decline

	// Within a string no control character is allowed. DX marks what is not ASCII.
	STRINGS
	MARKS(Y6, Y7, R15)
	MARKS(Y0, Y1, DX)
	ORQ   DX, R14
	XORQ  R15, DX
	TESTQ BX, DX
	JNZ   decline

	// Outside one there is only ASCII, and the only control characters are spaces.
	OUTSIDE(·jsonSpaces, DX)
	ANDQ  DX, R15
	ANDNQ R15, BX, R15
	JNZ   decline
	NOTQ  DX

	// Adding a string's marks to those of its rough bytes carries one to its closing quote.
	ANDQ  BX, R14
	NEGQ  R13
	ADCQ  BX, R14
	SBBQ  R13, R13
	NEGQ  R13
	ANDNQ R14, BX, R14
	ROUGHEN(Y0)
	SHRQ  $32, R14
	ROUGHEN(Y1)
	JMP   keep

decline:
	MOVQ before-8(SP), R11

done:
	MOVQ R11, tokens+40(FP)
	VZEROUPPER
	RET

// STORE keeps the top bit of each byte as half of a class, and STORENOT its opposite.
#define STORE(bytes, class) VPMOVMSKB bytes, AX; MOVL AX, class(DI)
#define STORENOT(bytes, class) VPMOVMSKB bytes, AX; NOTL AX; MOVL AX, class(DI)

// CLASS stores the marks of the bytes that are c, and leaves them in a vector.
#define CLASS(bytes, c, marks, class) VPCMPEQB ALL(c), bytes, marks; STORE(marks, class)

// OR adds the marks of the bytes that are c.
#define OR(bytes, c, marks) VPCMPEQB ALL(c), bytes, Y5; VPOR Y5, marks, marks

// LETTER marks the tokens that have, n tokens on, that letter of the word that they may start.
#define LETTER(n, letters, marks) VPSHUFB Y0, letters, marks; VPCMPEQB n(SI), marks, marks

// func classify(x *jsonIndex, blocks int)
//
// Each turn takes half a block, and DX is then the way to the next half of each class.
TEXT ·classify(SB), NOSPLIT, $0-16
	MOVQ x+0(FP), DI
	MOVQ blocks+8(FP), CX
	ADDQ CX, CX
	LEAQ jsonIndex_tokens(DI), SI
	LEAQ jsonIndex_places(DI), BX
	ADDQ $jsonIndex_blocks, DI
	MOVL $4, DX

	VBROADCASTI128 ·wordLetters+0(SB), Y8
	VBROADCASTI128 ·wordLetters+16(SB), Y9
	VBROADCASTI128 ·wordLetters+32(SB), Y10
	VBROADCASTI128 ·wordLetters+48(SB), Y11
	VMOVDQU        ALL('e'), Y12

half:
	// Y7 gathers all that is no atom. The bit that makes a letter small also makes a bracket a brace.
	VMOVDQU  (SI), Y0
	VPCMPEQB ALL('"'), Y0, Y7
	OR(Y0, const_roughQuote, Y7)
	STORE(Y7, classes_quote)
	CLASS(Y0, const_recordToken, Y6, classes_record)
	OR(Y0, ',', Y6)
	STORE(Y6, classes_comma)
	VPOR     Y6, Y7, Y7
	CLASS(Y0, ':', Y6, classes_colon)
	VPOR     Y6, Y7, Y7
	VPOR     ALL(0x20), Y0, Y1
	CLASS(Y1, '{', Y6, classes_open)
	VPOR     Y6, Y7, Y7
	CLASS(Y1, '}', Y6, classes_close)
	VPOR     Y6, Y7, Y7
	STORENOT(Y7, classes_atom)

	CLASS(Y0, '0', Y6, classes_zero)
	CLASS(Y0, '-', Y6, classes_minus)
	CLASS(Y0, '.', Y6, classes_point)
	VPSUBB   ALL('0'), Y0, Y6
	VPMINUB  ALL(9), Y6, Y7
	VPCMPEQB Y6, Y7, Y6
	STORE(Y6, classes_digit)

	LETTER(0, Y8, Y1)
	LETTER(1, Y9, Y2)
	LETTER(2, Y10, Y3)
	LETTER(3, Y11, Y4)
	VPAND    Y1, Y2, Y2
	VPAND    Y3, Y4, Y4
	VPAND    Y2, Y4, Y4
	VPCMPEQB ALL('f'), Y0, Y1
	VPANDN   Y4, Y1, Y6
	STORE(Y6, classes_word4)
	VPCMPEQB 4(SI), Y12, Y6
	VPAND    Y1, Y4, Y4
	VPAND    Y4, Y6, Y6
	STORE(Y6, classes_word5)

	// A token is spaced unless it is one place on from the one before. The first of all is no atom, so its mark is not used.
	VMOVDQU   (BX), Y1
	VMOVDQU   32(BX), Y2
	VPSUBW    -2(BX), Y1, Y1
	VPSUBW    30(BX), Y2, Y2
	VPACKSSWB Y2, Y1, Y1
	VPERMQ    $0xd8, Y1, Y1
	VPCMPEQB  ALL(1), Y1, Y1
	STORENOT(Y1, classes_spaced)

	ADDQ $32, SI
	ADDQ $64, BX
	ADDQ DX, DI
	XORQ $(4^(classes__size-4)), DX
	DECQ CX
	JNZ  half
	VZEROUPPER
	RET

// LIST moves the first mark of AX to the nth place after the end of the list. With no mark, it writes what is never read.
#define LIST(n) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   SI, BX; \
	MOVW   BX, jsonIndex_fields+2*(n)(DI)(DX*2)

#define LIST4(n) LIST(n); LIST(n+1); LIST(n+2); LIST(n+3)

// func listFields(x *jsonIndex, blocks int) int
TEXT ·listFields(SB), NOSPLIT, $0-24
	MOVQ x+0(FP), DI
	XORL CX, CX
	XORL DX, DX
	XORL SI, SI

block:
	// A field has at least five tokens, so at most 13 start in a block.
	MOVQ    jsonIndex_separators(DI)(CX*8), AX
	POPCNTQ AX, R8
	LIST4(0)
	LIST4(4)
	LIST4(8)
	LIST(12)
	ADDQ    R8, DX
	ADDL    $const_blockBytes, SI
	INCQ    CX
	CMPQ    CX, blocks+8(FP)
	JB      block
	MOVQ    DX, ret+16(FP)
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
	LEAQ ·leading+const_blockBytes(SB), R13

field:
	// A recordToken, being less than a comma, starts the next row.
	MOVWLZX FIELDS(DI)(CX*2), AX
	CMPB    TOKENS(DI)(AX*1), $0x2c
	ADCQ    $0, R9
	MOVWLZX PLACES+2*const_nameToken(DI)(AX*2), BX
	MOVWLZX PLACES+2*const_nameToken+2(DI)(AX*2), DX

	// The name goes to Y0 and Y3, padded with zeros. DX is minus its length.
	NEGQ    DX
	ADDQ    BX, DX
	VMOVDQU group_text(DI)(BX*1), Y0
	CMPQ    DX, $-32
	JLT     long
	VPAND   (R13)(DX*1), Y0, Y0
	VPXOR   Y3, Y3, Y3
	VMOVDQA Y0, Y1

hash:
	// Rounds of AES fold the name in half, and mix it into the slot's number in DX.
	VEXTRACTI128 $1, Y1, X2
	VAESENC      X2, X1, X1
	VAESENC      X2, X1, X1
	VAESENC      X2, X1, X1
	VMOVD        X1, DX

probe:
	ANDL      $((1<<const_slotBits)-1), DX
	MOVWLZX   fieldTable_slots(SI)(DX*2), AX
	MOVL      AX, BX
	SHLL      $6, BX
	VPCMPEQB  (R10)(BX*1), Y0, Y1
	VPCMPEQB  32(R10)(BX*1), Y3, Y2
	VPAND     Y1, Y2, Y1
	VPMOVMSKB Y1, BX
	INCL      BX
	JNZ       other
	MOVL      (R11)(AX*4), AX
	ADDQ      R9, AX
	INCQ      CX
	MOVW      CX, (R12)(AX*2)
	CMPQ      CX, R8
	JB        field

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
	CMPQ    DX, $-const_blockBytes
	JLT     done
	VMOVDQU group_text+32(DI)(BX*1), Y3
	VPAND   32(R13)(DX*1), Y3, Y3
	VPSLLQ  $4, Y3, Y1
	VPADDQ  Y0, Y1, Y1
	VPXOR   Y3, Y1, Y1
	JMP     hash
