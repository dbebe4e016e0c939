package knaster

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
)

const (
	defaultWorkspace = "default"
	// Twice the daemon's limit, so that jitter never makes a ping early.
	keepaliveInterval = time.Minute
	// How long a call waits for a daemon that was down at the last try.
	reconnectGrace = 100 * time.Millisecond
)

var dialBackoff = backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: time.Second}

// A Client makes calls in one workspace of a daemon. It is safe for concurrent use, and outlives the daemon's restarts.
type Client struct {
	connection *grpc.ClientConn
	address    string
	workspace  string
	device     string
	attempts   int
	// A function, so that printing a client cannot show the token.
	token func() string
	// open ends with Close.
	open       context.Context
	markClosed context.CancelFunc
}

// NewClient reads the files that the configuration names. It does not wait for the daemon.
func NewClient(config Config) (*Client, error) {
	if config.Attempts < 0 {
		return nil, invalidf("Attempts is %d, but must not be negative", config.Attempts)
	}
	token, err := config.loadToken()
	if err != nil {
		return nil, err
	}
	client := &Client{
		address:   cmp.Or(config.Address, DefaultAddress),
		workspace: config.Workspace,
		device:    config.Device,
		attempts:  cmp.Or(config.Attempts, defaultAttempts),
		token:     func() string { return token },
	}
	if _, err := client.withHeaders(context.Background()); err != nil {
		return nil, err
	}
	if client.connection, err = dial(client.address, &config, token != ""); err != nil {
		return nil, err
	}
	client.open, client.markClosed = context.WithCancel(context.Background())
	return client, nil
}

// NewClientFromEnv is [NewClient] with [ConfigFromEnv].
func NewClientFromEnv() (*Client, error) { return NewClient(ConfigFromEnv()) }

// Close cancels the calls in progress and ends the connection, for all clients that share it. Images stay.
// A second Close does nothing.
func (c *Client) Close() error {
	c.markClosed()
	// Its only error says that it is closed already.
	_ = c.connection.Close()
	return nil
}

// InWorkspace gives a client for another workspace, on the same connection.
func (c *Client) InWorkspace(workspace string) *Client {
	derived := *c
	derived.workspace = workspace
	return &derived
}

// OnDevice gives a client whose calls run on "cpu", "cuda" or "cuda:N", on the same connection.
func (c *Client) OnDevice(device string) *Client {
	derived := *c
	derived.device = device
	return &derived
}

// Workspace gives the name of the client's workspace.
func (c *Client) Workspace() string { return cmp.Or(c.workspace, defaultWorkspace) }

func dial(address string, config *Config, hasToken bool) (*grpc.ClientConn, error) {
	options := []grpc.DialOption{
		grpc.WithUserAgent("knaster-go/" + Version),
		// Only the SDK knows which calls are safe to send again.
		grpc.WithDisableRetry(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveInterval}),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: dialBackoff, MinConnectTimeout: 20 * time.Second}),
		// The daemon cuts only columns and lists, so a part may pass gRPC's default limit.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	}
	endpoint := address
	socket, isLocal := strings.CutPrefix(address, "unix:")
	if isLocal && socket != "" {
		endpoint = "localhost"
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}))
	} else if host, port, err := net.SplitHostPort(address); err != nil || !isPort(port) {
		return nil, invalidf("the address %q is neither HOST:PORT nor unix:PATH", address)
	} else {
		isLocal = host == "localhost" || net.ParseIP(host).IsLoopback()
	}
	if isLocal {
		options = append(options, grpc.WithNoProxy())
	}

	security := insecure.NewCredentials()
	if config.TLS != nil {
		loaded, err := config.TLS.load()
		if err != nil {
			return nil, err
		}
		security = credentials.NewTLS(loaded)
	} else if hasToken && !isLocal && !config.Insecure {
		return nil, invalidf(
			"%s is beyond loopback, and the token would travel in plaintext; use TLS, or allow it as Insecure", address)
	}
	options = append(options, grpc.WithTransportCredentials(security))

	// With passthrough each dial looks the host up, and so finds a daemon that came back at another address.
	target := url.URL{Scheme: "passthrough", Path: "/" + endpoint}
	connection, err := grpc.NewClient(target.String(), append(options, config.DialOptions...)...)
	if err != nil {
		return nil, invalidf("cannot use the address %q: %w", address, err)
	}
	return connection, nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// withHeaders keeps the caller's other metadata, such as an x-request-id.
func (c *Client) withHeaders(ctx context.Context) (context.Context, error) {
	headers, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		headers = metadata.MD{}
	}
	for setting, value := range map[string]string{"workspace": c.workspace, "device": c.device} {
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, invalidf("%s %q must be printable ASCII", setting, value)
		}
		if value != "" {
			headers.Set("knaster-"+setting, value)
		}
	}
	if token := c.token(); token != "" {
		headers.Set("authorization", "Bearer "+token)
	}
	return metadata.NewOutgoingContext(ctx, headers), nil
}

// reconnect dials at once after a failure. gRPC would otherwise fail calls until its back-off ends, though the daemon
// may be back.
func (c *Client) reconnect(ctx context.Context) {
	if c.connection.GetState() != connectivity.TransientFailure {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reconnectGrace)
	defer cancel()
	c.connection.ResetConnectBackoff()
	c.connection.WaitForStateChange(ctx, connectivity.TransientFailure)
}
