package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/backstop-gateway/backstop/proxy/internal/admin/penaltyapi"
)

// contentPolicy lets a page load only this port's own files, and forbids turning a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// againstOtherSites keeps a page from elsewhere, open in an operator's browser, from writing to this port or embedding it.
func againstOtherSites(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if protection.Check(r) != nil {
			penaltyapi.Refuse(w, http.StatusForbidden, "permission_error", "requests from another site's pages are refused")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// forOperators asks for the token. With no token set, it asks for a host name that DNS rebinding can't supply.
func forOperators(token string, next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := sha256.Sum256([]byte(bearerToken(r)))
		switch {
		case token == "" && !isLocalName(r.Host):
			penaltyapi.Refuse(w, http.StatusForbidden, "permission_error",
				"use localhost or an IP address, or set BACKSTOP_ADMIN_TOKEN to reach the admin port by another name")
		case token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Bearer realm="backstop"`)
			penaltyapi.Refuse(w, http.StatusUnauthorized, "authentication_error", "send the gateway's BACKSTOP_ADMIN_TOKEN as a bearer token")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func isLocalName(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
