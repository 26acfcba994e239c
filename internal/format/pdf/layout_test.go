package pdf

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// FuzzLayOut puts characters, lines and fields anywhere on a page. However they stand, each character comes out once.
func FuzzLayOut(f *testing.F) {
	f.Add([]byte("\x10\x20\x0a\x00\x15\x23\x06\x00\x40\x20\x0a\x09\x10\x14\x0a\x12\x40\x14\x0a\x0b"))
	f.Add([]byte("\x10\x20\x0a\x04\x20\x20\x0a\x09\x20\x23\x06\x05\x18\x1e\x1e\x06\x40\x20\x0a\x07"))
	f.Fuzz(func(t *testing.T, marks []byte) {
		texts := []string{"1", "a", "B", "א", "•"}
		p := &page{file: &file{stopped: t.Context().Err}}
		p.shapes.checkTime = p.checkTime
		var fields []glyph
		var drawn string
		for mark := range slices.Chunk(marks[:len(marks)/4*4], 4) {
			x, y, size, kind := float64(mark[0]), float64(mark[1]), float64(mark[2]%32), int(mark[3]%8)
			g := glyph{box: box{x, y - 0.2*size, x + size/2, y + 0.8*size}, baseline: y, before: separator(mark[3] / 8 % 3), turned: mark[3] > 240}
			switch kind - len(texts) {
			case 0:
				p.shapes.across = append(p.shapes.across, box{x, y, x + size, y + 1})
			case 1:
				p.shapes.down = append(p.shapes.down, box{x, y, x + 1, y + size})
			case 2:
				g.text = "F"
				fields = append(fields, g)
			default:
				g.text = texts[kind]
				p.glyphs = append(p.glyphs, g)
			}
			drawn += g.text
		}
		p.strikeOut()
		for _, field := range fields {
			p.insert(field)
		}
		lines, _ := layOut(p.pieces(), p.shapes, []box{{left: 0, right: 40}, {left: 60, right: 100}, {left: 120, right: 160}, {left: 180, right: 255}})
		text := strings.Join(lines, "\n")
		for _, character := range "1aBאF" {
			assert.Equal(t, strings.Count(drawn, string(character)), strings.Count(text, string(character)), text)
		}
	})
}
