package hcpfake

import (
	"crypto/rand"
	"net/http"
)

// A blob is what a secret URL leads to. It can be read or written, not both.
type blob struct {
	ws    *workspace
	read  func() []byte
	write func(data []byte) reply

	// person marks an upload by Server.Person, which has no token to show it.
	person bool
}

// publish returns a new URL for b.
func (s *Server) publish(b blob) string {
	secret := rand.Text()
	s.objects[secret] = &b
	return s.blobURL() + "/v1/object/" + secret
}

func (ws *workspace) redirectTo(status int, data []byte) reply {
	return reply{status: status, location: ws.s.publish(blob{ws: ws, read: func() []byte { return data }})}
}

func putBlob(c *call) reply {
	b := c.s.objects[c.r.PathValue("secret")]
	if b == nil || b.write == nil {
		return notFound
	}
	answer := b.write(c.body)
	if answer.status == http.StatusOK {
		b.write = nil
	}
	return answer
}

func getBlob(c *call) reply {
	b := c.s.objects[c.r.PathValue("secret")]
	if b == nil || b.read == nil {
		return notFound
	}
	data := b.read()
	data = data[min(c.queryNumber("offset", 0), len(data)):]
	return textReply(data[:min(c.queryNumber("limit", len(data)), len(data))])
}
