package async

import "time"

// Backoff returns the pause after a number of failures in a row: shortest at
// first, then twice as long each time, up to longest.
func Backoff(failures int, shortest, longest time.Duration) time.Duration {
	pause := shortest
	for i := 1; i < failures && pause > 0 && pause < longest; i++ {
		pause *= 2
	}
	return min(pause, longest)
}
