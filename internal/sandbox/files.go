package sandbox

import (
	"archive/tar"
	"errors"
	"io"
	"path"
	"strings"
	"time"
)

// File is a file in the working folder.
type File struct {
	Name    string
	Content []byte
}

// maxEntries is the most files and folders, each of which costs memory even if it is empty.
const maxEntries = 10_000

// pack returns an archive of the source and the working folder.
func pack(source string, files []File) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		archive, made := tar.NewWriter(writer), time.Now().Add(-time.Minute)
		add := func(name string, content []byte) error {
			if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600, ModTime: made}); err != nil {
				return err
			}
			_, err := archive.Write(content)
			return err
		}
		err := errors.Join(add("source", []byte(source)), archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "work", Mode: 0o700, ModTime: made}))
		for i := 0; err == nil && i < len(files); i++ {
			err = add("work/"+files[i].Name, files[i].Content)
		}
		writer.CloseWithError(errors.Join(err, archive.Close()))
	}()
	return reader
}

// unpack reads the working folder back into memory. Code can write the archive itself, so nothing in it is trusted.
func unpack(stream io.Reader, limits Limits) (files []File, others []string, err error) {
	archive, room := tar.NewReader(stream), int64(limits.Disk)
	for range maxEntries {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // The archive is padded.
			return files, others, err
		}
		if err != nil {
			return nil, nil, err
		}
		if room -= entry.Size; room < 0 {
			break
		}
		switch name := path.Clean(entry.Name); {
		case name == "." || strings.Contains(name, "/"):
		case entry.Typeflag != tar.TypeReg:
			others = append(others, name)
		default:
			file := File{name, make([]byte, entry.Size)}
			if _, err := io.ReadFull(archive, file.Content); err != nil {
				return nil, nil, err
			}
			files = append(files, file)
		}
	}
	return nil, nil, limits.diskError()
}
