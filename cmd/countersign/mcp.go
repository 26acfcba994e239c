package main

import (
	"context"
	"sync"

	"github.com/countersign/countersign/internal/connector/mcp"
)

// openMCPServers has every server expected before any is started, or the first to answer would void what the others' tools were allowed.
func (p *process) openMCPServers(ctx context.Context) error {
	var servers []*mcp.Server
	for _, settings := range p.settings.MCPServers {
		server, err := mcp.New(settings, p.broker.Catalog, p.broker.VoidOutdated)
		if err != nil {
			return err
		}
		server.Trees = p.store
		servers = append(servers, server)
	}
	together(servers, func(server *mcp.Server) { server.Start(ctx) })
	p.onClose(func() error { together(servers, (*mcp.Server).Close); return nil })
	return nil
}

func together(servers []*mcp.Server, do func(*mcp.Server)) {
	var group sync.WaitGroup
	for _, server := range servers {
		group.Go(func() { do(server) })
	}
	group.Wait()
}
