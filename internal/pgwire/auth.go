package pgwire

import "github.com/jackc/pgx/v5/pgproto3"

func (c *conn) client() string { return c.socket.RemoteAddr().String() }

// authenticate has the client prove that it knows the user's password.
func (c *conn) authenticate(user string) error {
	exchange := c.server.gate.Begin(c.client(), user, c.binding)
	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms()}, &first); err != nil {
		return err
	}
	challenge, err := exchange.Challenge(first.AuthMechanism, string(first.Data))
	if err != nil {
		return err
	}
	var proof pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &proof); err != nil {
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

// ask sends one step of the authentication, and reads the client's answer to it.
func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.send(question)
	if err := c.flush(c.ctx); err != nil {
		return err
	}
	kind, body, err := c.receiveBytes(c.ctx)
	if err == nil && (kind != 'p' || answer.Decode(body) != nil) {
		return violation("expected a SASL response")
	}
	return err
}
