package cache

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func stampOf(path string) (stamp, error) {
	f, err := os.Open(path)
	if err != nil {
		return stamp{}, err
	}
	defer func() { _ = f.Close() }()
	var info windows.ByHandleFileInformation
	// FILE_BASIC_INFO, which alone has the change time.
	var times struct {
		_                [2]int64
		written, changed windows.Filetime
		_                uint64
	}
	handle := windows.Handle(f.Fd())
	err = errors.Join(
		windows.GetFileInformationByHandle(handle, &info),
		windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times))),
	)
	if times.changed == (windows.Filetime{}) { // FAT keeps none
		times.changed = times.written
	}
	return stamp{
		size:    int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		device:  uint64(info.VolumeSerialNumber),
		inode:   uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		written: time.Unix(0, times.written.Nanoseconds()),
		changed: time.Unix(0, times.changed.Nanoseconds()),
	}, err
}
