package telemetry

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVariablesThatWouldFallBackToADefaultEndpointAreRefused(t *testing.T) {
	for name, value := range map[string]string{"ENDPOINT": "collector:4317", "TRACES_ENDPOINT": "http://%", "PROTOCOL": "http/json", "HEADERS": "Bearer wombat"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector.invalid")
			require.NoError(t, CheckVariables())
			t.Setenv("OTEL_EXPORTER_OTLP_"+name, value)
			err := CheckVariables()
			assert.ErrorContains(t, err, "OTEL_EXPORTER_OTLP_"+name+": must be")
			assert.NotContains(t, err.Error(), value)
		})
	}
}

func TestTracesNeedAnEndpoint(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", " ")
	assert.False(t, tracesWanted())
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector.invalid")
	assert.True(t, tracesWanted())
	t.Setenv("OTEL_TRACES_EXPORTER", "none")
	assert.False(t, tracesWanted())
}
