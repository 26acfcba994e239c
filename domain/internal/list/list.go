// Package list has the two operations on slices that the packages of domain share and the standard library lacks.
package list

// Or returns items unless it is nil, and otherwise fallback. An empty list is a choice, and is kept.
func Or[List ~[]T, T any](items, fallback List) List {
	if items == nil {
		return fallback
	}
	return items
}

// Set returns the items as the keys of a map.
func Set[T comparable](items []T) map[T]bool {
	set := map[T]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}
