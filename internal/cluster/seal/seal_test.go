package seal_test

import (
	"bytes"
	"testing"

	"github.com/chronos-sql/chronos/internal/cluster/seal"
)

func FuzzSeal(f *testing.F) {
	key, err := seal.Derive("secret", []byte("a cluster's salt"))
	if err != nil {
		f.Fatal(err)
	}
	stranger, err := seal.Derive("secret", []byte("another's salt.."))
	if err != nil {
		f.Fatal(err)
	}
	writer, reader, others := key.Box("use"), key.Box("use"), []*seal.Box{key.Box("other use"), stranger.Box("use")}
	f.Add([]byte(nil), uint(0))
	f.Add(bytes.Repeat([]byte("text"), 100), uint(170))
	f.Fuzz(func(t *testing.T, plain []byte, bit uint) {
		if bytes.Equal(writer.Seal(nil, plain), writer.Seal(nil, plain)) || !bytes.Equal(writer.SealName(nil, plain), reader.SealName(nil, plain)) {
			t.Fatal("messages must differ, and names must not")
		}
		for _, form := range []struct {
			sealed []byte
			open   func(*seal.Box, []byte, []byte) ([]byte, error)
		}{{writer.Seal(nil, plain), (*seal.Box).Open}, {writer.SealName(nil, plain), (*seal.Box).OpenName}, {writer.Pack(plain), (*seal.Box).Unpack}} {
			if opened, err := form.open(reader, []byte("x"), form.sealed); err != nil || string(opened) != "x"+string(plain) {
				t.Fatalf("%q came back as %q, %v", plain, opened, err)
			}
			for _, other := range others {
				if _, err := form.open(other, nil, form.sealed); err == nil {
					t.Fatal("it opened with another key")
				}
			}
			form.sealed[bit/8%uint(len(form.sealed))] ^= 1 << (bit % 8)
			for _, forged := range [][]byte{form.sealed, plain} {
				if _, err := form.open(reader, nil, forged); err == nil {
					t.Fatalf("%q opened", forged)
				}
			}
		}
	})
}
