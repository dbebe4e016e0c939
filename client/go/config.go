package knaster

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"google.golang.org/grpc"
)

// DefaultAddress is where the daemon listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7470"

const (
	defaultAttempts = 5
	shortestToken   = 16
	longestToken    = 4096
	mostFileBytes   = 4 << 20
)

// Config says how to reach a daemon. Its zero value is the default workspace at [DefaultAddress], in plaintext.
type Config struct {
	// Address is HOST:PORT or unix:PATH.
	Address   string
	Workspace string
	// Device is "cpu", "cuda" or "cuda:N". By default the daemon chooses.
	Device string
	Token  Token
	// TokenFile holds only a token. It comes before Token.
	TokenFile string
	// TLS is nil for plaintext.
	TLS *TLSConfig
	// Insecure lets a token travel in plaintext beyond loopback.
	Insecure bool
	// Attempts is how often a call is tried at most: 5 by default, and 1 for no retries.
	Attempts int
	// DialOptions follow the SDK's own, to add a dialer or a stats handler, say.
	DialOptions []grpc.DialOption
}

// TLSConfig turns TLS on. Its zero value trusts the system's authorities.
type TLSConfig struct {
	// CAFile has the authorities to trust instead, as PEM.
	CAFile string
	// CertFile and KeyFile have a client certificate, as PEM.
	CertFile, KeyFile string
	// ServerName is expected in place of the address's host.
	ServerName string
	// Base, if set, is cloned, and the fields above are applied to the clone.
	Base *tls.Config
}

// A Token is a bearer token. It hides itself from fmt, slog and encoding/json.
type Token string

func (t Token) redacted() string {
	if t == "" {
		return ""
	}
	return "[redacted]"
}

// Format writes a placeholder.
func (t Token) Format(state fmt.State, _ rune) { fmt.Fprint(state, t.redacted()) }

// MarshalText gives a placeholder.
func (t Token) MarshalText() ([]byte, error) { return []byte(t.redacted()), nil }

// ConfigFromEnv reads KNASTER_SERVER, KNASTER_WORKSPACE, KNASTER_DEVICE, KNASTER_TOKEN, KNASTER_TOKEN_FILE,
// KNASTER_TLS, KNASTER_TLS_CA, KNASTER_TLS_CERT, KNASTER_TLS_KEY and KNASTER_TLS_SERVER_NAME. Nothing else does.
func ConfigFromEnv() Config {
	config := Config{
		Address:   os.Getenv("KNASTER_SERVER"),
		Workspace: os.Getenv("KNASTER_WORKSPACE"),
		Device:    os.Getenv("KNASTER_DEVICE"),
		Token:     Token(os.Getenv("KNASTER_TOKEN")),
		TokenFile: os.Getenv("KNASTER_TOKEN_FILE"),
	}
	secure := TLSConfig{
		CAFile:     os.Getenv("KNASTER_TLS_CA"),
		CertFile:   os.Getenv("KNASTER_TLS_CERT"),
		KeyFile:    os.Getenv("KNASTER_TLS_KEY"),
		ServerName: os.Getenv("KNASTER_TLS_SERVER_NAME"),
	}
	// Only a plain no means plaintext.
	declined := slices.Contains([]string{"", "0", "f", "false", "n", "no"}, strings.ToLower(os.Getenv("KNASTER_TLS")))
	if !declined || secure != (TLSConfig{}) {
		config.TLS = &secure
	}
	return config
}

func (c *Config) loadToken() (string, error) {
	token, fault := string(c.Token), "the token is malformed"
	if c.TokenFile != "" {
		text, err := readFile(c.TokenFile, "the token file")
		if err != nil {
			return "", err
		}
		token, fault = string(text), "the token file must hold one token and nothing else"
	} else if token == "" {
		return "", nil
	}
	token = strings.TrimSpace(token)
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/="
	if len(token) < shortestToken || len(token) > longestToken || strings.Trim(token, allowed) != "" {
		return "", invalidf("%s: a token is %d to %d letters, digits and characters of -._~+/=",
			fault, shortestToken, longestToken)
	}
	return token, nil
}

func (t *TLSConfig) load() (*tls.Config, error) {
	config := cmp.Or(t.Base.Clone(), &tls.Config{})
	config.ServerName = cmp.Or(t.ServerName, config.ServerName)
	if t.CAFile != "" {
		authorities, err := readFile(t.CAFile, "the file of TLS authorities")
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, invalidf("the file of TLS authorities holds no certificate in PEM form")
		}
	} else if config.RootCAs == nil && !config.InsecureSkipVerify {
		var err error
		if config.RootCAs, err = systemAuthorities(); err != nil {
			return nil, err
		}
	}
	if t.CertFile == "" && t.KeyFile == "" {
		return config, nil
	}
	if t.CertFile == "" || t.KeyFile == "" {
		return nil, invalidf("a client certificate and its key go together; give both files")
	}
	certificate, err := readFile(t.CertFile, "the client certificate's file")
	if err != nil {
		return nil, err
	}
	key, err := readFile(t.KeyFile, "the client key's file")
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, invalidf("cannot use the client certificate: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// readFile keeps the path out of its errors, since a secret may have been given in its place.
func readFile(path, what string) ([]byte, error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, mostFileBytes+1))
	}
	if withPath, ok := err.(*fs.PathError); ok {
		err = withPath.Err
	}
	if err != nil {
		return nil, invalidf("cannot read %s: %w", what, err)
	}
	if len(text) > mostFileBytes {
		return nil, invalidf("%s is larger than %d MiB", what, mostFileBytes>>20)
	}
	const byteOrderMark = "\uFEFF"
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), nil
}
