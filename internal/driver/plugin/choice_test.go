package plugin

import (
	"testing"
	"time"
)

func TestWhichProcessTakesARequest(t *testing.T) {
	now, started := time.Now(), make(chan struct{})
	close(started)
	for name, c := range map[string]struct {
		age, quiet time.Duration
		users      int
		alone      bool
		want       bool
	}{
		"a read joins other reads":               {age: fresh, users: 3, want: true},
		"a read avoids reads that are stuck":     {quiet: stalled, users: 3},
		"a read takes an old and idle one":       {age: fresh, quiet: stalled, want: true},
		"a change takes a young and idle one":    {quiet: stalled, alone: true, want: true},
		"a change avoids aging credentials":      {age: fresh, alone: true},
		"a change avoids a process that is lent": {users: 1, alone: true},
	} {
		p := &pool{members: []*member{{ready: started, born: now.Add(-c.age), lastUsed: now.Add(-c.quiet), users: c.users}}}
		if got := p.available(&request{exclusive: c.alone}, now) != nil; got != c.want {
			t.Errorf("%s: got the process: %t", name, got)
		}
	}
}
