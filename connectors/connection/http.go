package connection

import "net/http"

func (s Settings) transport() (*http.Transport, error) {
	config, err := s.TLS()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.DisableKeepAlives = config, true
	return transport, nil
}

// newHTTPClient follows no redirect, which would take the credentials to a host that the user did not name.
func newHTTPClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Transport returns a way to send HTTP requests with the connection's certificates and credentials.
// It keeps no connection open, so it suits requests that are few, and has nothing to close.
func (s Settings) Transport() http.RoundTripper { return authenticator{s, s.Tokens()} }

type authenticator struct {
	Settings
	tokens *Tokens
}

func (a authenticator) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := a.transport()
	// A request with a response behind it follows a redirect, perhaps to a host that the user did not name.
	if err == nil && request.Response == nil {
		request = request.Clone(request.Context())
		err = a.authenticate(request)
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return transport.RoundTrip(request)
}

func (a authenticator) authenticate(request *http.Request) error {
	switch {
	case a.Has(Username):
		user, password, err := a.Login()
		request.SetBasicAuth(user, password)
		return err
	case a.firstOf(tokenProperties) != "":
		token, err := a.tokens.Get(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}
	return nil
}
