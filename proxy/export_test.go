package proxy

import "context"

// CloseStore stands in for a disk that fails under a running gateway.
func (s *Server) CloseStore(ctx context.Context) error { return s.store.Close(ctx) }
