package provisioner

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func shell() []string { return []string{"cmd", "/C"} }

// startJob starts the command suspended, so that it is in a job object before it can start anything else.
func startJob(cmd *exec.Cmd) (job, error) {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := tree{object}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	err = t.limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.release()
		return nil, err
	}
	err = t.admit(cmd.Process)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		t.release()
		return nil, err
	}
	return t, nil
}

// tree is a job that shares loam's console, and so gets Ctrl-C from there. Until it is released, it dies with loam.
type tree struct{ object windows.Handle }

func (t tree) limit(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err := windows.SetInformationJobObject(t.object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// admit puts the suspended command in the job, and lets it run. Go keeps no handle to its thread, so the whole process is resumed.
func (t tree) admit(p *os.Process) error {
	var err error
	errHandle := p.WithHandle(func(process uintptr) {
		err = windows.AssignProcessToJobObject(t.object, windows.Handle(process))
		if err != nil {
			return
		}
		status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(process)
		if windows.NTStatus(status) != windows.STATUS_SUCCESS {
			err = windows.NTStatus(status)
		}
	})
	return errors.Join(errHandle, err)
}

func (t tree) interrupt(error) {}
func (t tree) kill()           { _ = windows.TerminateJobObject(t.object, 1) }

func (t tree) running() bool {
	// JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
	var accounts struct {
		_      [4]int64
		_      [2]uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(t.object, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err != nil || accounts.active > 0
}

// settle waits whatever the status: a command that Ctrl-C reaches before loam can end with any, even 0, and has not done its work.
func (t tree) settle(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(250 * time.Millisecond):
	}
}

func (t tree) release() {
	_ = t.limit(0)
	_ = windows.CloseHandle(t.object)
}
