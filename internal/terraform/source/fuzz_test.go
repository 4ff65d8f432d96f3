package source

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An address is refused without its password, or names exactly one source and a
// directory inside it.
func FuzzParseAddress(f *testing.F) {
	const password = "hunter2-hunter2"
	for _, text := range []string{
		"../infra//modules/db/", "git::https://me:" + password + "@example.com/infra.git//db?ref=v1", "git@example.com:infra.git",
		"github.com/acme/infra/modules//db", "acme/db/aws//a/../b@~> 1.4", "https://example.com/db.zip//*?checksum=sha256:0&archive=zip",
		"oci://example.com/db?tag=v1", "ftp://me:" + password + "@example.com/%zz", "git::-oProxyCommand=x@host:a", "s3::x",
		"//", "//infra//db",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseAddress(text)
		if err != nil {
			if strings.Contains(err.Error(), password) {
				t.Errorf("the error quotes the address: %v", err)
			}
			return
		}
		s := address.Source
		kinds := []bool{address.Local != "", s.Git != nil, s.Registry != nil, s.Archive != nil, s.OCI != nil}
		if len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) != 1 || (address.Remote(nil) == nil) != (address.Local != "") {
			t.Fatalf("%+v is not one source", address)
		}
		if address.Local == "" && s.Path != "" && (!filepath.IsLocal(s.Path) || path.Clean(s.Path) != s.Path) {
			t.Errorf("the directory is %q", s.Path)
		}
	})
}
