package knaster_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	knaster "knaster.example/knaster.git/client/go"
)

const token = "a-token-for-the-tests"

func writeFile(t *testing.T, contents string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// selfSigned makes a certificate for knaster.test, which is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		DNSNames: []string{"knaster.test"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	template.Subject.CommonName = "knaster.test"
	write := func(kind string, der []byte) string {
		return writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))(t))
}

func TestEnvironmentGivesEverySetting(t *testing.T) {
	cert, key := selfSigned(t)
	secure := ownDaemon(t, "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert,
		"--tokens", writeFile(t, token+" write:team\n"))
	for name, value := range map[string]string{
		"SERVER": secure.address, "WORKSPACE": "team", "DEVICE": "cpu", "TOKEN": "the-file-comes-first",
		"TOKEN_FILE": writeFile(t, "\uFEFF"+token+"\r\n"),
		"TLS_CA":     cert, "TLS_CERT": cert, "TLS_KEY": key, "TLS_SERVER_NAME": "knaster.test",
	} {
		t.Setenv("KNASTER_"+name, value)
	}
	client := must(knaster.NewClientFromEnv())(t)
	defer client.Close()
	equal(t, must(client.Info(t.Context()))(t).Workspace.Name, "team")
	equal(t, knaster.ConfigFromEnv().Device, "cpu")

	// Any other client ignores the variables, and so has no token.
	pair := must(tls.LoadX509KeyPair(cert, key))(t)
	base := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	base.RootCAs.AddCert(pair.Leaf)
	other := connect(t, knaster.Config{
		Address: secure.address, TLS: &knaster.TLSConfig{Base: base, ServerName: "knaster.test"},
	})
	fails(t, errorOf(other.Info(t.Context())), knaster.ErrUnauthenticated, "")
	equal(t, other.Workspace(), "default")
	equal(t, base.ServerName, "")
}

func TestOnlyAPlainNoTurnsTLSOff(t *testing.T) {
	for value, isOn := range map[string]bool{"": false, "0": false, "False": false, "1": true, "ture": true} {
		t.Setenv("KNASTER_TLS", value)
		equal(t, knaster.ConfigFromEnv().TLS != nil, isOn)
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	text, missing := writeFile(t, "two words of plain text"), filepath.Join(t.TempDir(), "missing")
	at := shared.address
	for fault, config := range map[string]knaster.Config{
		`"localhost" is neither`:    {Address: "localhost"},
		`"unix:" is neither`:        {Address: "unix:"},
		`:99999" is neither`:        {Address: "localhost:99999"},
		`"http://localhost" is`:     {Address: "http://localhost"},
		"must not be negative":      {Address: at, Attempts: -1},
		"must be printable ASCII":   {Address: at, Workspace: "a\nb"},
		"the token is malformed":    {Address: at, Token: "short"},
		"one token and nothing":     {Address: at, TokenFile: text},
		"cannot read the token":     {Address: at, TokenFile: missing},
		"holds no certificate":      {Address: at, TLS: &knaster.TLSConfig{CAFile: text}},
		"give both files":           {Address: at, TLS: &knaster.TLSConfig{CertFile: text}},
		"cannot use the client cer": {Address: at, TLS: &knaster.TLSConfig{CertFile: text, KeyFile: text}},
	} {
		fails(t, errorOf(knaster.NewClient(config)), knaster.ErrInvalidArgument, fault)
	}
	fails(t, errorOf(knaster.NewClient(knaster.Config{Address: at, TokenFile: missing})), fs.ErrNotExist, "")
}

func TestTokenStaysOnLoopbackUnlessInsecure(t *testing.T) {
	// Whatever the address, the dialer leads to the test's own daemon.
	dial := func(context.Context, string) (net.Conn, error) {
		return net.Dial("unix", strings.TrimPrefix(shared.address, "unix:"))
	}
	config := knaster.Config{
		Address: "knaster.test:1", Token: token,
		DialOptions: []grpc.DialOption{grpc.WithNoProxy(), grpc.WithContextDialer(dial)},
	}
	fails(t, errorOf(knaster.NewClient(config)), knaster.ErrInvalidArgument, "plaintext")
	config.Insecure = true
	check(t, connect(t, config).CheckHealth(t.Context()))
	config.Insecure = false
	for _, config.Address = range []string{"localhost:1", "127.0.0.1:1", "[::1]:1"} {
		check(t, connect(t, config).CheckHealth(t.Context()))
	}
}

func TestTokenIsNeverPrinted(t *testing.T) {
	config := newConfig()
	config.Token = token
	client := connect(t, config)
	var text bytes.Buffer
	fmt.Fprintf(&text, "%v %+v %#v %+v %#v", config, config, config, client, client.Graph("g"))
	slog.New(slog.NewTextHandler(&text, nil)).Info("", "token", config.Token)
	check(t, json.NewEncoder(&text).Encode(config))
	fmt.Fprint(&text, errorOf(knaster.NewClient(knaster.Config{Address: shared.address, TokenFile: token})))
	equal(t, strings.Contains(text.String(), token), false)
	equal(t, strings.Count(text.String(), "[redacted]"), 5)
}

func TestVariablesNameTheSystemsAuthorities(t *testing.T) {
	cert, key := selfSigned(t)
	other, _ := selfSigned(t)
	config := knaster.Config{
		Address: ownDaemon(t, "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key).address,
		TLS:     &knaster.TLSConfig{ServerName: "knaster.test"}, Attempts: 1,
	}
	t.Setenv("SSL_CERT_DIR", "")
	t.Setenv("SSL_CERT_FILE", cert)
	check(t, connect(t, config).CheckHealth(t.Context()))
	t.Setenv("SSL_CERT_FILE", other)
	fails(t, connect(t, config).CheckHealth(t.Context()), knaster.ErrUnavailable, "unknown authority")
	t.Setenv("SSL_CERT_FILE", key)
	fails(t, errorOf(knaster.NewClient(config)), knaster.ErrInvalidArgument, "no TLS authority")
	t.Setenv("SSL_CERT_DIR", filepath.Join(t.TempDir(), "missing")+":"+filepath.Dir(cert))
	check(t, connect(t, config).CheckHealth(t.Context()))
	t.Setenv("SSL_CERT_FILE", key+"-missing")
	fails(t, errorOf(knaster.NewClient(config)), knaster.ErrInvalidArgument, "cannot read the file that SSL_CERT_FILE")
}
