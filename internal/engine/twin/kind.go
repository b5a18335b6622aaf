package twin

import "strings"

// FileKind is the Kind of the types whose objects are files on this machine.
const FileKind = "local_file"

// aliases are the types that manage the same remote objects as another.
var aliases = map[string]string{
	"local_sensitive_file": FileKind,
	"archive_file":         FileKind,
	"aws_s3_bucket_object": "aws_s3_object",
	"aws_s3_object_copy":   "aws_s3_object",
}

// Kind is equal for two types of resource of which one object can be either.
func Kind(typeName string) string {
	if first, isAlias := aliases[typeName]; isAlias {
		return first
	}
	if rest, ok := strings.CutPrefix(typeName, "aws_alb"); ok {
		return "aws_lb" + rest
	}
	if strings.HasPrefix(typeName, "kubernetes_") {
		return strings.TrimSuffix(typeName, "_v1")
	}
	return typeName
}
