package postgres

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/tools"
)

// PostgreSQL refuses to run as root, so root runs it as nobody.
const nobody = 65534

// An installation is PostgreSQL's programs, and the user who runs them.
type installation struct {
	bin, home string
	user      *syscall.Credential
}

// newInstallation prepares to run the server at program in the directory home.
// As root, it hands home and the file secret to the server's user.
func newInstallation(program, home, secret string) (*installation, error) {
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	in := &installation{bin: filepath.Dir(program), home: home}
	if os.Geteuid() != 0 {
		return in, nil
	}
	in.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	if !public(filepath.Dir(home)) {
		return nil, errors.Errorf("only root can enter %s; point TMPDIR at a directory open to all", filepath.Dir(home))
	}
	// Root's tool cache is usually closed to others. PostgreSQL finds its files
	// relative to its programs, so a twin made of hard links runs as well.
	if !public(in.bin) {
		twin := filepath.Join(home, "installation")
		if err := linkTree(filepath.Dir(in.bin), twin); err != nil {
			return nil, errors.Wrap(err, "cannot make PostgreSQL's files readable to an unprivileged user")
		}
		in.bin = filepath.Join(twin, filepath.Base(in.bin))
	}
	for _, path := range []string{secret, home} {
		if err := os.Chown(path, nobody, nobody); err != nil {
			return nil, errors.WithStack(err)
		}
	}
	return in, nil
}

func (in *installation) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(in.bin, name), args...)
	cmd.Dir = in.home
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=GMT"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: in.user}
	return cmd
}

// public reports whether every user can enter dir.
func public(dir string) bool {
	for dir = filepath.Clean(dir); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

func linkTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		src, dst := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(dst, 0o755)
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(src)
			if err != nil {
				return err
			}
			return os.Symlink(target, dst)
		default:
			return tools.LinkOrCopy(src, dst)
		}
	})
}
