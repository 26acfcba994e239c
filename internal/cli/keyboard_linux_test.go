package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// openTerminal returns the person's end of a new terminal, and the program's.
func openTerminal(t *testing.T) (person, program *os.File) {
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("this machine has no terminals to give:", err)
	}
	require.NoError(t, unix.IoctlSetPointerInt(int(person.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(person.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	program, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = person.Close(), program.Close() })
	return person, program
}

func TestTypeAheadAnswersNothing(t *testing.T) {
	person, program := openTerminal(t)
	keys := newKeyboard(program)

	// A whole line, and one that an Enter would finish. The echo shows that both have arrived.
	_, err := person.WriteString("y\nyes")
	require.NoError(t, err)
	_, err = bufio.NewReader(person).ReadString('s')
	require.NoError(t, err)

	require.NoError(t, keys.forgetTypeAhead())
	_, err = person.WriteString("\n")
	require.NoError(t, err)
	line, err := keys.read(t.Context())
	require.NoError(t, err)
	require.Empty(t, line)
}

func TestSecretIsNotEchoedAndAnInterruptRestoresTheTerminal(t *testing.T) {
	person, program := openTerminal(t)
	keys, descriptor := newKeyboard(program), int(program.Fd())
	silent := func() bool {
		settings, err := unix.IoctlGetTermios(descriptor, unix.TCGETS)
		return err == nil && settings.Lflag&unix.ECHO == 0
	}
	ask := func(ctx context.Context, meanwhile func()) typed {
		done := make(chan typed)
		go func() {
			secret, err := keys.readSecret(ctx)
			done <- typed{secret, err}
		}()
		require.Eventually(t, silent, time.Minute, time.Millisecond)
		meanwhile()
		return <-done
	}

	require.Equal(t, typed{text: "hunter2"}, ask(t.Context(), func() { _, _ = person.WriteString("hunter2\n") }))
	require.False(t, silent())

	ctx, interrupt := context.WithCancel(t.Context())
	require.ErrorIs(t, ask(ctx, interrupt).err, context.Canceled)
	require.False(t, silent())
}
