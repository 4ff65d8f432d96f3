package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/term"
)

// Without a terminal, progress is repeated this often, since CI systems end a
// job that is silent.
const heartbeat = 30 * time.Second

type stream struct {
	*os.File
	terminal, colour bool
}

func newStream(f *os.File) stream {
	terminal := term.IsTerminal(int(f.Fd()))
	return stream{File: f, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && !dumbTerminal()}
}

func dumbTerminal() bool { return os.Getenv("TERM") == "dumb" }

// A UI is the user's side of a command. Results go to standard output, and all
// else to standard error. What it prints is cleaned of control codes.
type UI struct {
	// Program is the name by which the user runs this one.
	Program string

	in, out, err stream

	doing       string
	since, said time.Time
	drawn       bool
	frame       int
}

// NewUI returns a UI on the standard streams.
func NewUI(program string) *UI {
	return &UI{Program: program, in: newStream(os.Stdin), out: newStream(os.Stdout), err: newStream(os.Stderr)}
}

func (u *UI) write(to stream, text string) {
	u.clearProgress()
	u.said = time.Now()
	_, _ = io.WriteString(to, text) // There is nowhere to report it.
}

// result prints text to standard output.
func (u *UI) result(text string) error { return u.data([]byte(clean(text))) }

// data prints bytes that a program may read, so only a terminal gets them cleaned.
func (u *UI) data(data []byte) error {
	u.clearProgress()
	if u.out.terminal {
		data = []byte(clean(string(data)))
	}
	_, err := u.out.Write(data)
	return errors.Wrap(err, "cannot write the result")
}

func (u *UI) notef(s style, format string, args ...any) {
	u.write(u.err, u.err.paint(s, clean(fmt.Sprintf(format, args...)))+"\n")
}

// progress says what is being waited for. Call it often: on a terminal it keeps
// one line moving, and elsewhere it prints what is new.
func (u *UI) progress(doing string) {
	doing = oneLine(doing)
	changed := doing != u.doing
	if changed {
		u.doing, u.since = doing, time.Now()
	}
	elapsed := time.Since(u.since).Round(time.Second)
	switch {
	case u.err.terminal && !dumbTerminal():
		u.frame++
		line := []rune(fmt.Sprintf("%c %s (%s)", `|/-\`[u.frame%4], doing, elapsed))
		// A line that wraps cannot be erased.
		if width, _, err := term.GetSize(int(u.err.Fd())); err == nil && width > 1 {
			line = line[:min(len(line), width-1)]
		}
		u.write(u.err, u.err.paint(dim, string(line)))
		u.drawn = true
	case changed:
		u.notef(plain, "%s...", doing)
	case time.Since(u.said) > heartbeat:
		u.notef(plain, "%s... (%s)", doing, elapsed)
	}
}

// stuck reports whether progress has said the same for a good while.
func (u *UI) stuck() bool { return u.doing != "" && time.Since(u.since) > patience }

func (u *UI) clearProgress() {
	if u.drawn {
		_, _ = io.WriteString(u.err, "\r\x1b[K")
		u.drawn = false
	}
}

// confirm asks a question whose answer is no unless the user says yes.
func (u *UI) confirm(ctx context.Context, question string) (bool, error) {
	u.write(u.err, u.err.paint(bold, clean(question))+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(u.in).ReadString('\n') // No answer is no.
		answer <- line
	}()
	select {
	case <-ctx.Done():
		u.write(u.err, "\n")
		return false, stopped(ctx, ctx.Err())
	case line := <-answer:
		if !strings.HasSuffix(line, "\n") {
			u.write(u.err, "\n")
			return false, nil
		}
		line = strings.ToLower(strings.TrimSpace(line))
		return line == "y" || line == "yes", nil
	}
}
