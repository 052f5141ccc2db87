//go:build profile

package main

import (
	"log"
	"net/http"
	"net/http/pprof"
	"time"
)

// A build with -tags profile serves its CPU profile on loopback. docs/measurements.md shows how to read it.
func init() {
	server := &http.Server{Addr: "127.0.0.1:6060", Handler: http.HandlerFunc(pprof.Profile), ReadHeaderTimeout: time.Minute}
	go func() { log.Print("no profile: ", server.ListenAndServe()) }()
}
