package client

import (
	"context"
	"path"
)

// Walk visits what is at a path and everything under it, each directory before its entries, in order of names.
func (c *Client) Walk(ctx context.Context, root Match, visit func(Match) error) error {
	if err := visit(root); err != nil || !root.IsDir {
		return err
	}
	for info, err := range c.List(ctx, root.Path) {
		if err == nil {
			err = c.Walk(ctx, Match{path.Join(root.Path, info.Name), info}, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
