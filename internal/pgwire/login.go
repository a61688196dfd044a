package pgwire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// These stand where a start-up message has its version.
const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

var errLoginTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling authentication due to timeout")

// login takes the client from its first byte to having a session.
func (c *conn) login() error {
	defer time.AfterFunc(loginTimeout, func() { c.hangUp(errLoginTimeout) }).Stop()
	plain := c.socket
	defer context.AfterFunc(c.ctx, func() {
		_ = plain.SetReadDeadline(time.Now()) // It fails only once reads do too.
	})()

	startup, err := c.startup()
	if err != nil {
		return err
	}
	if err := auth.CheckTransport(c.client(), c.encrypted()); err != nil {
		return err
	}
	user := startup.Parameters["user"]
	if user == "" {
		return sqlerr.New(sqlerr.InvalidAuthorization, "no user name in the start-up message")
	}
	if err := c.authenticate(user); err != nil {
		return err
	}
	c.key.SecretKey = make([]byte, 4)
	if startup.ProtocolVersion >= pgproto3.ProtocolVersion32 {
		c.key.SecretKey = make([]byte, 32)
	}
	rand.Read(c.key.SecretKey)
	c.user = user
	if err := c.server.admit(c, c.server.engine.IsAdmin(user)); err != nil {
		return err
	}
	c.session = c.server.engine.NewSession(engine.SessionOptions{
		User: user, Database: cmp.Or(startup.Parameters["database"], user), ProcessID: c.key.ProcessID, Notify: c.notify,
		FindClient: c.server.findClient,
	})
	login := c.session.Login()
	stop := context.AfterFunc(login, func() { c.hangUp(context.Cause(login)) })
	context.AfterFunc(c.ctx, func() { stop() })
	if err := c.configure(startup.Parameters); err != nil {
		return sqlerr.From(err)
	}
	c.send(&c.key)
	c.decoder.limit = maxMessage
	return nil
}

// startup returns the start-up message, having answered the requests that can come in its place.
// It frames them itself because pgproto3 refuses the versions that should be negotiated down.
func (c *conn) startup() (*pgproto3.StartupMessage, error) {
	first := make([]byte, 1)
	if _, err := io.ReadFull(c.socket, first); err != nil {
		return nil, err
	}
	if first[0] == handshakeRecord {
		// Without ALPN, this could be another protocol's client that was misdirected here.
		if negotiated, err := c.secure(first); err != nil || negotiated != alpnProtocol {
			return nil, cmp.Or[error](err, violation("a direct TLS connection must ask for the ALPN protocol %q", alpnProtocol))
		}
		first = nil
	}
	for declined := false; ; first = nil {
		packet, err := readStartupPacket(io.MultiReader(bytes.NewReader(first), c.socket))
		if err != nil {
			return nil, err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelRequestCode:
			// This is taken without TLS from anywhere, since many clients send it no other way.
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				c.server.cancel(&request)
			}
			return nil, errDone
		case code == sslRequestCode && !c.encrypted():
			c.out = append(c.out, 'S')
			if err := c.flush(c.ctx); err != nil {
				return nil, err
			}
			if _, err := c.secure(nil); err != nil {
				return nil, err
			}
		case code == gssRequestCode && !c.encrypted() && !declined:
			declined = true
			c.out = append(c.out, 'N')
			if err := c.flush(c.ctx); err != nil {
				return nil, err
			}
		case code>>16 == 3:
			return c.negotiate(code, packet)
		default:
			return nil, sqlerr.New(sqlerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: the server supports 3.0 to 3.2", code>>16, code&0xFFFF)
		}
	}
}

func readStartupPacket(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length < 8 || length > maxLoginMessage {
		return nil, violation("invalid length of start-up message")
	}
	packet := make([]byte, length-4)
	_, err := io.ReadFull(r, packet)
	return packet, err
}

// negotiate decodes a start-up message of any version 3.x, and says what of it is not served.
func (c *conn) negotiate(asked uint32, packet []byte) (*pgproto3.StartupMessage, error) {
	served := uint32(pgproto3.ProtocolVersion30)
	if asked >= pgproto3.ProtocolVersion32 {
		served = pgproto3.ProtocolVersion32
	}
	binary.BigEndian.PutUint32(packet, served)
	var startup pgproto3.StartupMessage
	if err := startup.Decode(packet); err != nil {
		return nil, violation("invalid start-up message")
	}
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if served != asked || extensions != nil {
		// Despite the field's name, PostgreSQL sends the whole version, and libpq requires it.
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: served, UnrecognizedOptions: extensions})
	}
	return &startup, nil
}

// configure applies the start-up parameters, which override those within "options".
func (c *conn) configure(parameters map[string]string) error {
	// psql names an encoding when it is interactive, and otherwise only if it is told to.
	_, c.onTerminal = parameters["client_encoding"]

	settings, err := parseOptions(parameters["options"])
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if name != "user" && name != "database" && name != "options" {
			settings = append(settings, engine.Setting{Name: name, Value: parameters[name]})
		}
	}
	for _, s := range settings {
		if err := c.session.Set(s.Name, s.Value); err != nil {
			return err
		}
	}
	return nil
}

// parseOptions reads settings written as -c name=value, -cname=value or --name=value.
func parseOptions(options string) ([]engine.Setting, error) {
	var settings []engine.Setting
	for words := splitOptions(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid start-up option %q", name).WithHint("Write -c name=value.")
		}
		settings = append(settings, engine.Setting{Name: strings.ReplaceAll(name[2:], "-", "_"), Value: value})
	}
	return settings, nil
}

// splitOptions cuts at white space. A backslash makes the next character an ordinary one.
func splitOptions(options string) []string {
	var words []string
	var word []rune
	escaped := false
	for _, r := range options {
		switch {
		case escaped || r != '\\' && !unicode.IsSpace(r):
			word, escaped = append(word, r), false
		case r == '\\':
			escaped = true
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words
}
