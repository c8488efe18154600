package webhdfs

import (
	"io/fs"
	"regexp"

	"github.com/starling/starling/blockstore/files"
	"github.com/starling/starling/peer/display"
	"github.com/starling/starling/ring/errs"
)

type fileStatus struct {
	PathSuffix       string `json:"pathSuffix"`
	Type             string `json:"type"`
	Length           int64  `json:"length"`
	Owner            string `json:"owner"`
	Group            string `json:"group"`
	Permission       string `json:"permission"`
	AccessTime       int64  `json:"accessTime"`
	ModificationTime int64  `json:"modificationTime"`
	BlockSize        int64  `json:"blockSize"`
	Replication      int    `json:"replication"`
	// These have the values that Hadoop's client takes for unknown: 0, 0, and -1 for a directory's children.
	FileID        int `json:"fileId"`
	StoragePolicy int `json:"storagePolicy"`
	ChildrenNum   int `json:"childrenNum"`
}

func statusOf(info files.Info, suffix string) fileStatus {
	status := fileStatus{
		PathSuffix: suffix, Type: "FILE", Length: info.Content.Size(), Owner: info.Owner, Group: info.Group, Permission: display.Octal(info.Mode),
		AccessTime: info.Accessed.UnixMilli(), ModificationTime: info.Modified.UnixMilli(),
		BlockSize: info.Layout.BlockSize, Replication: info.Layout.Replication,
	}
	if info.IsDir {
		status.Type, status.ChildrenNum = "DIRECTORY", -1
	}
	return status
}

func (r *request) status() error {
	info, err := r.tree.Stat(r.ctx, r.path)
	if errs.KindOf(err) == errs.NotDirectory && r.caller.Super { // whom HDFS never denies access
		err = errs.NotFound.At(r.path)
	}
	return reply(r, "FileStatus", statusOf(info, ""), err)
}

type aclStatus struct {
	Entries    [0]string `json:"entries"`
	Owner      string    `json:"owner"`
	Group      string    `json:"group"`
	Permission string    `json:"permission"`
	StickyBit  bool      `json:"stickyBit"`
}

func (r *request) aclStatus() error {
	info, err := r.tree.Stat(r.ctx, r.path)
	acl := aclStatus{Owner: info.Owner, Group: info.Group, Permission: display.Octal(info.Mode), StickyBit: info.Mode&fs.ModeSticky != 0}
	return reply(r, "AclStatus", acl, err)
}

var validAction = regexp.MustCompile(`^[r-][w-][x-]$`)

func (r *request) checkAccess() error {
	if !validAction.MatchString(r.text("fsaction")) {
		return invalid("fsaction", "like rwx or r--")
	}
	var access files.Access
	for i, letter := range r.text("fsaction") {
		if letter != '-' {
			access |= files.Read >> i
		}
	}
	return r.tree.Access(r.ctx, r.path, access)
}

type quotas struct {
	Quota         int64    `json:"quota"`
	SpaceQuota    int64    `json:"spaceQuota"`
	SpaceConsumed int64    `json:"spaceConsumed"`
	TypeQuota     struct{} `json:"typeQuota"`
}

func quotasOf(s files.Summary) quotas {
	return quotas{Quota: s.Quota.Names, SpaceQuota: s.Quota.Space, SpaceConsumed: s.Space}
}

type quotaUsage struct {
	quotas
	FileAndDirectoryCount int64 `json:"fileAndDirectoryCount"`
}

func (r *request) quotaUsage() error {
	s, err := r.tree.Summarize(r.ctx, r.path)
	return reply(r, "QuotaUsage", quotaUsage{quotasOf(s), s.Files + s.Dirs}, err)
}

type contentSummary struct {
	quotas
	DirectoryCount int64  `json:"directoryCount"`
	FileCount      int64  `json:"fileCount"`
	Length         int64  `json:"length"`
	ECPolicy       string `json:"ecPolicy"`

	SnapshotDirectoryCount int64 `json:"snapshotDirectoryCount"`
	SnapshotFileCount      int64 `json:"snapshotFileCount"`
	SnapshotLength         int64 `json:"snapshotLength"`
	SnapshotSpaceConsumed  int64 `json:"snapshotSpaceConsumed"`
}

func (r *request) contentSummary() error {
	s, err := r.tree.Summarize(r.ctx, r.path)
	summary := contentSummary{quotas: quotasOf(s), DirectoryCount: s.Dirs, FileCount: s.Files, Length: s.Bytes}
	if s.Dirs == 0 {
		summary.ECPolicy = "Replicated"
	}
	return reply(r, "ContentSummary", summary, err)
}
