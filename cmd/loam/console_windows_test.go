package main

import (
	"log"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

func init() {
	programs["ctrl-c"] = func() { os.Exit(stopWhen(os.Args[1:], pressCtrlC)) }
	programs["terminate"] = func() { os.Exit(stopWhen(os.Args[1:], (*os.Process).Kill)) }
	programs["hold-open"] = holdOpen
}

// stopWhen takes FILE PATTERN COMMAND..., runs the command at a console of its own, and stops it once the file matches.
func stopWhen(args []string, stop func(*os.Process) error) (status int) {
	cmd := exec.Command(args[2], args[3:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	err := cmd.Start()
	if err != nil {
		log.Fatal(err)
	}
	time.AfterFunc(time.Minute, func() {
		_ = cmd.Process.Kill()
		log.Fatal("the command has not ended")
	})
	for pattern := regexp.MustCompile(args[1]); ; time.Sleep(10 * time.Millisecond) {
		data, _ := os.ReadFile(args[0])
		if pattern.Match(data) {
			break
		}
	}
	err = stop(cmd.Process)
	if err != nil {
		_ = cmd.Process.Kill()
		log.Fatal(err)
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// pressCtrlC joins the console of a process, since only one that is at a console can interrupt the others there.
func pressCtrlC(p *os.Process) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	kernel := windows.NewLazySystemDLL("kernel32.dll")
	_, _, _ = kernel.NewProc("FreeConsole").Call()
	attached, _, err := kernel.NewProc("AttachConsole").Call(uintptr(p.Pid))
	if attached == 0 {
		return err
	}
	_, _, _ = kernel.NewProc("SetConsoleCtrlHandler").Call(0, 1) // ignore it here
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0)
}

// hold-open FILE heeds no interrupt, and keeps the file open for a minute. Windows lets nobody remove it meanwhile.
func holdOpen() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	f, err := os.Create(os.Args[1])
	if err == nil {
		_, err = f.WriteString("alive")
	}
	if err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Minute)
	_ = f.Close()
}
