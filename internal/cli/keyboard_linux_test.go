package cli

import (
	"bufio"
	"fmt"
	"os"
	"testing"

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
