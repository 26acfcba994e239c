package provenance

import (
	"hash/maphash"
	"iter"
)

// gramLength is how many bytes of bare text make one gram.
const gramLength = 6

var seed = maphash.MakeSeed()

// gram is the hash of a few bytes of bare text.
type gram uint64

// gramsOf returns the gram that starts at each byte.
func gramsOf(bare []byte) []gram {
	grams := make([]gram, max(len(bare)-gramLength+1, 0))
	for i := range grams {
		grams[i] = gram(maphash.Bytes(seed, bare[i:i+gramLength]))
	}
	return grams
}

// sketch is a Bloom filter of a text's grams, at one byte each. It rules a text out without
// reading it again, which keeps a long run's proposals from each scanning all that came before.
type sketch []byte

func sketchOf(grams []gram) sketch {
	s := make(sketch, len(grams)+1)
	for _, g := range grams {
		at, bits := s.place(g)
		s[at] |= bits
	}
	return s
}

func (s sketch) place(g gram) (at gram, bits byte) {
	return (g >> 6) % gram(len(s)), 1<<(g&7) | 1<<(g>>3&7)
}

func (s sketch) mayHave(g gram) bool {
	at, bits := s.place(g)
	return s[at]&bits == bits
}

func (s sketch) mayHaveAll(grams []gram) bool {
	for _, g := range grams {
		if !s.mayHave(g) {
			return false
		}
	}
	return true
}

// stretches gives the bounds, in bytes, of each stretch of at least this length that the sketched text may hold.
func (s sketch) stretches(grams []gram, length int) iter.Seq2[int, int] {
	needed := length - gramLength + 1
	return func(yield func(start, end int) bool) {
		for start := 0; start+needed <= len(grams); {
			// Looking from the far end lets one miss skip the whole window.
			next := start + needed
			for next > start && s.mayHave(grams[next-1]) {
				next--
			}
			if next == start {
				for next = start + needed; next < len(grams) && s.mayHave(grams[next]); {
					next++
				}
				if !yield(start, next+gramLength-1) {
					return
				}
			}
			start = next
		}
	}
}
