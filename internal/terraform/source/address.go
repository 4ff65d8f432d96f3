package source

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

// An Address is the source argument of a module block, as a Workspace's source.
type Address struct {
	// Source has one of Git, Registry, Archive and OCI, unless Local is set.
	// Its Path is what followed "//".
	Source v1alpha1.Source

	// Local is a directory on the user's machine, which no cluster can read.
	Local string
}

// ParseAddress reads what Terraform's users type:
//
//	./modules/db
//	git::https://example.com/infra.git//modules/db?ref=v1
//	git@example.com:infra.git
//	github.com/acme/infra//modules/db?ref=v1
//	acme/db/aws@~> 1.4    (or ?version=)
//	https://example.com/db.zip?checksum=sha256:...
//	oci://example.com/modules/db?tag=v1
//
// It does no I/O, and its errors never quote text, which may hold a password.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if isLocal(text) {
		dir, subdir := cutSubdir(text[1:]) // Two slashes at the start belong to an absolute path.
		return Address{Local: text[:1] + dir, Source: v1alpha1.Source{Path: cleanSubdir(subdir)}}, nil
	}
	address, query, _ := strings.Cut(text, "?")
	getter := ""
	if before, after, ok := strings.Cut(address, "::"); ok && !strings.ContainsAny(before, "/[") {
		getter, address = before, after
	}
	address, subdir := cutSubdir(address)
	// A parameter that cannot be parsed is meant for the server.
	values, _ := url.ParseQuery(query)

	var s v1alpha1.Source
	var err error
	switch {
	case getter != "" && getter != "git" && getter != schemeHTTP && getter != schemeHTTPS:
		err = errors.Errorf("the %.12s:: downloader is not supported. Use git, a registry, an HTTP archive or OCI", getter)
	case getter == "git", getter == "" && isGit(address):
		s, err = gitAddress(address, values)
	case strings.HasPrefix(address, "oci://"):
		s, err = ociAddress(address, values)
	case strings.Contains(address, "://"):
		s, err = archiveAddress(address, query, values)
	default:
		// The version may follow the subdirectory, too.
		var version string
		subdir, version, _ = strings.Cut(subdir, "@")
		s, err = moduleAddress(address, cmp.Or(version, values.Get("version")))
	}
	if err != nil {
		return Address{}, err
	}
	s.Path = cleanSubdir(path.Join(s.Path, subdir))
	if s.Path == ".." || strings.HasPrefix(s.Path, "../") {
		return Address{}, errors.New("the subdirectory leads outside the source")
	}
	return Address{Source: s}, nil
}

// Remote returns what fetches the address, or nil for a local one.
func (a Address) Remote(c Credentials) Source {
	switch s := a.Source; {
	case s.Git != nil:
		return Git{URL: s.Git.URL, Ref: s.Git.Ref, Credentials: c}
	case s.Registry != nil:
		return Registry{Module: s.Registry.Module, Version: s.Registry.Version, Credentials: c}
	case s.Archive != nil:
		return Archive{URL: s.Archive.URL, SHA256: s.Archive.SHA256, Credentials: c}
	case s.OCI != nil:
		return OCI{Reference: s.OCI.Reference, Insecure: s.OCI.Insecure, Credentials: c}
	default:
		return nil
	}
}

func isLocal(text string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(text, `\`, "/"), "/")
	return first == "." || first == ".." || first == "" && text != ""
}

func cleanSubdir(subdir string) string {
	if subdir = path.Clean("./" + subdir); subdir == "." {
		return ""
	}
	return subdir
}

// forgeSegments splits host/owner/repository[/more] on a host that Terraform
// has a shorthand for. It returns nil for any other address.
func forgeSegments(address string) []string {
	segments := strings.Split(strings.TrimSuffix(address, "/"), "/")
	if segments[0] != "github.com" && segments[0] != "bitbucket.org" {
		return nil
	}
	return segments
}

func isGit(address string) bool {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return forgeSegments(address) != nil || strings.Contains(address, "@") && scpPattern.MatchString(address)
	}
	return scheme == schemeSSH || scheme != "oci" && strings.HasSuffix(rest, ".git") || len(forgeSegments(rest)) == 3
}

func gitAddress(address string, values url.Values) (v1alpha1.Source, error) {
	var s v1alpha1.Source
	if segments := forgeSegments(address); segments != nil {
		if len(segments) < 3 {
			return s, errors.Errorf("the address must be %s/owner/repository", segments[0])
		}
		address = "https://" + strings.TrimSuffix(strings.Join(segments[:3], "/"), ".git") + ".git"
		s.Path = path.Join(segments[3:]...)
	}
	if values.Has("sshkey") {
		return s, errors.New("the address holds an SSH key. Remove sshkey, and put the key in a Secret as identity")
	}
	_, err := parseRepository(address, nil)
	s.Git = &v1alpha1.GitSource{URL: address, Ref: values.Get("ref")}
	return s, err
}

func ociAddress(address string, values url.Values) (v1alpha1.Source, error) {
	reference := strings.TrimPrefix(address, "oci://")
	switch {
	case values.Has("digest"):
		reference += "@" + values.Get("digest")
	case values.Has("tag"):
		reference += ":" + values.Get("tag")
	}
	_, err := parseOCIReference(reference)
	return v1alpha1.Source{OCI: &v1alpha1.OCISource{Reference: reference}}, err
}

func archiveAddress(address, query string, values url.Values) (v1alpha1.Source, error) {
	if _, err := parseURL(address, schemeHTTPS, schemeHTTP); err != nil {
		return v1alpha1.Source{}, errors.Wrap(err, "archive")
	}
	sum := strings.TrimPrefix(strings.ToLower(values.Get("checksum")), "sha256:")
	if values.Has("checksum") && !sha256Pattern.MatchString(sum) {
		return v1alpha1.Source{}, errors.New("the archive's checksum must be sha256: and 64 hexadecimal digits")
	}
	if query = serverQuery(query); query != "" {
		address += "?" + query
	}
	return v1alpha1.Source{Archive: &v1alpha1.ArchiveSource{URL: address, SHA256: sum}}, nil
}

// serverQuery drops the parameters archive and checksum, which are meant for
// Terraform. The rest may be signed, so it keeps its order and its encoding.
func serverQuery(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return strings.HasPrefix(pair, "archive=") || strings.HasPrefix(pair, "checksum=")
	}), "&")
}

func moduleAddress(address, version string) (v1alpha1.Source, error) {
	name, suffix, _ := strings.Cut(address, "@")
	if !addressPattern.MatchString(name) {
		return v1alpha1.Source{}, errors.New("the address is not a module source. Write ./directory, namespace/name/system, " +
			"github.com/owner/repository, git::URL, oci://host/repository or an archive's URL")
	}
	return v1alpha1.Source{Registry: &v1alpha1.RegistrySource{Module: name, Version: strings.TrimSpace(cmp.Or(suffix, version))}}, nil
}
