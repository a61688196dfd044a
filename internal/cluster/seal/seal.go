// Package seal encrypts and authenticates what the nodes of a cluster write for one another.
//
// Each use has keys of its own, derived by HKDF from the cluster's. The stored forms are
//
//	message = salt:16 counter:8 AES-256-GCM(key of the use and salt, nonce 0 0 0 0 counter)
//	name    = nonce:12 AES-256-GCM(key of the use, nonce), where nonce is an HMAC of the text
//
// Every Box draws its own salt, so no nonce repeats however many messages are
// sealed. A Key is safe for concurrent use, and a Box is for one goroutine.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
)

const (
	keyBytes     = 32
	saltBytes    = 16
	counterBytes = 8
	nonceBytes   = 12
	// iterations makes a secret that a person chose slow to guess.
	iterations = 600_000
	// maxWriters bounds the keys that a box remembers.
	maxWriters = 1024
)

// ErrForged is the failure to open what was not sealed with the same key and for the same use.
var ErrForged = errors.New("it was not written by a node of this cluster")

// Key is a cluster's key.
type Key struct{ bytes []byte }

// Derive returns the key of a secret and a cluster's random salt.
func Derive(secret string, salt []byte) (Key, error) {
	bytes, err := pbkdf2.Key(sha256.New, secret, salt, iterations, keyBytes)
	return Key{bytes}, err
}

// must is for calls that fail only on sizes, which are constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (k Key) expand(purpose string) []byte {
	return must(hkdf.Expand(sha256.New, k.bytes, purpose, keyBytes))
}

func (k Key) cipher(purpose string) cipher.AEAD {
	return must(cipher.NewGCM(must(aes.NewCipher(k.expand(purpose)))))
}

// Box seals and opens the records of one use.
type Box struct {
	key Key
	use string

	salt    [saltBytes]byte
	counter uint64
	// writers holds the cipher of each salt that has been met.
	writers map[[saltBytes]byte]cipher.AEAD
	own     cipher.AEAD

	names  cipher.AEAD
	nonces hash.Hash
	nonce  [sha256.Size]byte

	packed []byte
}

// Box returns a box for a use, such as a topic. What it seals opens for no other.
func (k Key) Box(use string) *Box {
	b := &Box{
		key: k, use: use, writers: map[[saltBytes]byte]cipher.AEAD{},
		names: k.cipher("name " + use), nonces: hmac.New(sha256.New, k.expand("nonce "+use)),
	}
	rand.Read(b.salt[:])
	b.own = b.cipherOf(b.salt)
	return b
}

func (b *Box) cipherOf(salt [saltBytes]byte) cipher.AEAD {
	aead := b.writers[salt]
	if aead == nil {
		if len(b.writers) == maxWriters {
			clear(b.writers)
		}
		aead = b.key.cipher("message " + string(salt[:]) + b.use)
		b.writers[salt] = aead
	}
	return aead
}

func (b *Box) nonceOf(counter []byte) []byte {
	clear(b.nonce[:nonceBytes])
	copy(b.nonce[nonceBytes-counterBytes:], counter)
	return b.nonce[:nonceBytes]
}

// Seal appends a message to dst.
func (b *Box) Seal(dst, plain []byte) []byte {
	b.counter++
	dst = binary.BigEndian.AppendUint64(append(dst, b.salt[:]...), b.counter)
	return b.own.Seal(dst, b.nonceOf(dst[len(dst)-counterBytes:]), plain, nil)
}

// Open appends what a message holds to dst.
func (b *Box) Open(dst, sealed []byte) ([]byte, error) {
	const header = saltBytes + counterBytes
	if len(sealed) < header {
		return dst, ErrForged
	}
	return open(b.cipherOf([saltBytes]byte(sealed)), dst, b.nonceOf(sealed[saltBytes:header]), sealed[header:])
}

// SealName is Seal for the key of a compacted record: the same text always gives the same bytes.
func (b *Box) SealName(dst, plain []byte) []byte {
	b.nonces.Reset()
	b.nonces.Write(plain)
	nonce := b.nonces.Sum(b.nonce[:0])[:nonceBytes]
	return b.names.Seal(append(dst, nonce...), nonce, plain, nil)
}

// OpenName appends what a name holds to dst.
func (b *Box) OpenName(dst, sealed []byte) ([]byte, error) {
	if len(sealed) < nonceBytes {
		return dst, ErrForged
	}
	return open(b.names, dst, sealed[:nonceBytes], sealed[nonceBytes:])
}

func open(aead cipher.AEAD, dst, nonce, sealed []byte) ([]byte, error) {
	opened, err := aead.Open(dst, nonce, sealed, nil)
	if err != nil {
		return dst, ErrForged
	}
	return opened, nil
}
