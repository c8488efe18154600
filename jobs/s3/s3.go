// Package s3 reads and writes the buckets of Amazon S3, and of servers that speak its protocol, for both the shell and
// jobs. It reads no settings and opens no connection until a bucket is asked for.
//
// A bucket is seen as a tree. A directory is a prefix that some key has, and an empty one is kept by a marker: an
// object whose key ends in a slash. A key here never starts or ends with a slash, and that of the root is empty.
// Errors have a kind from package errs.
package s3

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/starling/starling/ring/errs"
)

const (
	// defaultRegion is the one that other servers than Amazon's mostly answer to.
	defaultRegion = "us-east-1"
	// defaultStall leaves a server time to put a large file together.
	defaultStall = 2 * time.Minute
	// requests is how many calls one operation on many objects has under way.
	requests = 16
)

// Connector holds what the buckets of a process share. Its zero value uses the SDK's chain of credentials.
type Connector struct {
	// Keys take the place of that chain, for the buckets that they are for.
	Keys Keys
	// Stall is how long a server may neither take nor send a byte. Zero stands for defaultStall.
	Stall time.Duration

	mu     sync.Mutex
	loaded *aws.Config
}

// Bucket is safe for concurrent use.
type Bucket struct {
	name        string
	client      *sdk.Client
	credentials aws.CredentialsProvider // nil for none
}

func (c *Connector) load(ctx context.Context) (aws.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded != nil {
		return *c.loaded, nil
	}
	stall := cmp.Or(c.Stall, defaultStall)
	loaded, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(defaultRegion), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			// The timeout is for the servers of credentials. On requests to S3 it must come after impatient's.
			t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = stall+defaultStall, requests
		})))
	if err != nil {
		return loaded, errs.Invalid.New("the settings of AWS: %w", err)
	}
	// Each of the SDK's clients would otherwise make a pool of connections of its own.
	loaded.HTTPClient = impatient{loaded.HTTPClient.(*awshttp.BuildableClient).Freeze(), stall}
	c.loaded = &loaded
	return loaded, nil
}

// Bucket returns a bucket as Hadoop's properties, which may be nil, say to reach it. It sends no request.
func (c *Connector) Bucket(ctx context.Context, name string, properties map[string]string) (*Bucket, error) {
	route, err := RouteOf(name, properties)
	if err != nil {
		return nil, err
	}
	loaded, err := c.load(ctx)
	if err != nil {
		return nil, err
	}
	keys := bucketProperties{name, c.Keys}
	switch id, secret := keys.get("access.key"), keys.get("secret.key"); {
	case route.anonymous:
		loaded.Credentials = nil
	case id != "" && secret != "":
		loaded.Credentials = credentials.NewStaticCredentialsProvider(id, secret, keys.get("session.token"))
	case id != "" || secret != "":
		return nil, errs.Invalid.New("fs.s3a.access.key and fs.s3a.secret.key must be given together")
	}
	return &Bucket{name: name, credentials: loaded.Credentials, client: sdk.NewFromConfig(loaded, route.apply)}, nil
}

// OwnEndpoint is the one that this machine's settings give, or empty for Amazon's.
func (c *Connector) OwnEndpoint(ctx context.Context) (Endpoint, error) {
	loaded, err := c.load(ctx)
	if err != nil {
		return "", err
	}
	if own := sdk.NewFromConfig(loaded).Options().BaseEndpoint; own != nil {
		return ParseEndpoint(*own)
	}
	return "", nil
}

// CredentialFiles are the places where the SDK may find this process's credentials, as far as they exist.
func CredentialFiles() (paths []string) {
	for _, path := range []string{
		filepath.Dir(config.DefaultSharedCredentialsFilename()), os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), os.Getenv("AWS_CONFIG_FILE"),
		os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
	} {
		if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Name is the bucket's.
func (b *Bucket) Name() string { return b.name }
