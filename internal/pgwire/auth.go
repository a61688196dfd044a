package pgwire

import (
	"cmp"

	"github.com/jackc/pgx/v5/pgproto3"
)

func (c *conn) client() string { return c.socket.RemoteAddr().String() }

// authenticate has the client prove that it knows the user's password.
func (c *conn) authenticate(user string) error {
	exchange := c.server.gate.Begin(c.client(), user, c.binding)
	first, err := ask[*pgproto3.SASLInitialResponse](c, pgproto3.AuthTypeSASL,
		&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms()})
	if err != nil {
		return err
	}
	challenge, err := exchange.Challenge(first.AuthMechanism, string(first.Data))
	if err != nil {
		return err
	}
	proof, err := ask[*pgproto3.SASLResponse](c, pgproto3.AuthTypeSASLContinue,
		&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	if err != nil {
		return err
	}
	signature, err := exchange.Verify(c.ctx, string(proof.Data))
	if err != nil {
		return err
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
