package pgwire

import (
	"cmp"
	"crypto/rand"
	"errors"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	scramMechanism = "SCRAM-SHA-256"
	// scramIterations is PostgreSQL's default.
	scramIterations = 4096
)

// account is who may log in. It keeps no password.
type account struct {
	user     string
	verifier *scram.Server
}

func newAccount(user, password string) (*account, error) {
	if user == "" || password == "" {
		return nil, errors.New("the server needs a user and a password")
	}
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients, too, use a password as it is if SASLprep refuses it.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return nil, err
		}
	}
	credentials, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text(), Iters: scramIterations})
	if err != nil {
		return nil, err
	}
	// The name that counts is in the start-up message. Any name is given the same
	// challenge and checked only afterwards, so that nothing shows which one exists.
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	return &account{user, verifier}, err
}

// authenticate has the client prove that it knows the user's password.
func (c *conn) authenticate(user string) error {
	conversation := c.server.account.verifier.NewConversation()
	first, err := ask[*pgproto3.SASLInitialResponse](c, pgproto3.AuthTypeSASL,
		&pgproto3.AuthenticationSASL{AuthMechanisms: []string{scramMechanism}})
	if err != nil {
		return err
	}
	if first.AuthMechanism != scramMechanism {
		return violation("the only authentication mechanism is %s", scramMechanism)
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil {
		return violation("malformed SCRAM message")
	}
	proof, err := ask[*pgproto3.SASLResponse](c, pgproto3.AuthTypeSASLContinue,
		&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	if err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() || user != c.server.account.user {
		c.server.log.Warn("password authentication failed", "client", c.socket.RemoteAddr().String())
		return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	c.send(&pgproto3.AuthenticationOk{})
	return nil
}

// ask sends one step of the authentication, and returns the client's answer to it.
func ask[Answer pgproto3.FrontendMessage](c *conn, step uint32, question pgproto3.BackendMessage) (answer Answer, err error) {
	c.send(question)
	if err := cmp.Or(c.decoder.SetAuthType(step), c.flush(c.ctx)); err != nil {
		return answer, err
	}
	message, err := c.receive(c.ctx)
	if err != nil {
		return answer, err
	}
	answer, ok := message.(Answer)
	if !ok {
		return answer, violation("expected a SASL response")
	}
	return answer, nil
}
