package harness

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/terraplane/provider-terraplane/internal/devenv/controlplane"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

// ProxyAPI points a kubeconfig at a new proxy for its server. wrap is given the handler
// that passes a request on, and returns the one that the proxy serves.
func ProxyAPI(tb testing.TB, kubeconfig string, wrap func(upstream http.Handler) http.Handler) {
	tb.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	expect.NoError(tb, err)
	target, err := url.Parse(config.Host)
	expect.NoError(tb, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(config)) // The controller's own token passes through.
	expect.NoError(tb, err)
	quiet := log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(wrap(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	tb.Cleanup(func() {
		_ = server.Listener.Close() // Otherwise a controller that still runs would open its watches again.
		server.CloseClientConnections()
		server.Close()
	})
	config.Host = server.URL
	// The controller passes these CAs on to its Jobs, which bypass the proxy, so the API
	// server's own CA must stay among them.
	expect.NoError(tb, rest.LoadTLSFiles(config))
	config.CAData = append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), config.CAData...)
	expect.NoError(tb, controlplane.WriteKubeconfig(kubeconfig, config))
}
