package cli

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
)

// Exit codes, beside 0.
const (
	exitFailure     = 1
	exitChanges     = 2
	exitInterrupted = 130
)

var (
	// ErrHasChanges ends a plan that has changes, when the exit code is to say so.
	ErrHasChanges = errors.New("the plan has changes")

	errInterrupted = errors.New("interrupted")
)

// explained is an error in other words.
type explained struct {
	error
	text string
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.error }

// advised is an error with a line about what is left behind, or what to do.
type advised struct {
	error
	advice string
}

func (e advised) Unwrap() error { return e.error }

func advise(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return advised{err, fmt.Sprintf(format, args...)}
}

// stopped returns why ctx ended in place of err, if it has: the error of a
// request that was cut short says little.
func stopped(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return errInterrupted
	}
	return context.Cause(ctx)
}

// Exit reports how a command ended, and returns its exit code.
func (u *UI) Exit(err error) int {
	u.clearProgress()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, ErrHasChanges):
		return exitChanges
	}
	code := exitFailure
	if errors.Is(err, errInterrupted) || errors.Is(err, context.Canceled) {
		code = exitInterrupted
		u.notef(plain, "Interrupted.")
	} else {
		u.write(u.err, u.err.paint(red, "error:")+" "+clean(describe(err))+"\n")
	}
	for a := (advised{}); errors.As(err, &a); err = a.error {
		u.notef(plain, "%s", a.advice)
	}
	return code
}

var denial = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)

// describe adds the way out to an error of the API server.
func describe(err error) string {
	text := strings.TrimSpace(err.Error())
	switch m := denial.FindStringSubmatch(text); {
	case kerrors.IsForbidden(err) && m != nil:
		where := "in namespace " + m[4]
		if m[4] == "" {
			where = "in all namespaces"
		}
		return fmt.Sprintf("%s\nYou need this RBAC rule %s: {apiGroups: [%q], resources: [%s], verbs: [%s]}", text, where, m[3], m[2], m[1])
	case kerrors.IsUnauthorized(err):
		return text + "\nThe cluster does not accept your credentials: log in again."
	case kindIsMissing(err):
		return text + "\nThe cluster has no Workspace kind: install Terraplane, or choose another cluster with --context."
	}
	return text
}

// kindIsMissing tells a path that the server lacks from an object that it lacks.
func kindIsMissing(err error) bool {
	return kerrors.IsNotFound(err) && kerrors.IsUnexpectedServerError(err)
}
