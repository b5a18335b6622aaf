package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// get gives nil for a key that does not exist.
func (b *bucket) get(ctx context.Context, key string) ([]byte, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key,
		SSECustomerAlgorithm: b.upload.SSECustomerAlgorithm, SSECustomerKey: b.upload.SSECustomerKey, SSECustomerKeyMD5: b.upload.SSECustomerKeyMD5})
	switch code := errorCode(err); {
	case code == "NoSuchKey":
		return nil, nil
	case code == "AccessDenied":
		return nil, fmt.Errorf("%w (without the right s3:ListBucket, S3 also says this of a key that does not exist yet)", err)
	case err != nil:
		return nil, err
	}
	defer func() { _ = object.Body.Close() }()
	return io.ReadAll(object.Body)
}

func (b *bucket) input(key string, data []byte, tags map[string]string) *s3.PutObjectInput {
	in, query := b.upload, url.Values{}
	in.Key, in.Body = &key, bytes.NewReader(data)
	// A bucket with Object Lock refuses an upload that has no checksum of either kind. A directory bucket takes no MD5.
	if b.client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired && !strings.HasSuffix(b.name, "--x-s3") {
		in.ContentMD5 = base64MD5(data)
	}
	for name, value := range tags {
		query.Set(name, value)
	}
	if len(query) > 0 {
		in.Tagging = new(query.Encode())
	}
	return &in
}

func (b *bucket) remove(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return err
}

func base64MD5(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}
