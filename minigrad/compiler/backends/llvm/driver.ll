; The loop that calls the routines. driver.py explains its tables, and fills in the $$NAMES.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; Wait a moment. Now and then offer the core to another thread, which may be the one we wait for.
define internal void @relax(i64 %spins) {
  call void @pause()
  %low = and i64 %spins, 255
  %long = icmp eq i64 %low, 255
  br i1 %long, label %yield, label %done
yield:
  call i32 inttoptr (i64 $YIELD to ptr)()
  br label %done
done:
  ret void
}

; Run one thread's list of a phase. Returns whether a routine failed.
define internal i1 @run_list(ptr %phase, i64 %thread, i64 %step) {
entry:
  %slot = getelementptr [1 x ptr], ptr %phase, i64 1, i64 %thread
  %list = load ptr, ptr %slot
  br label %next
next:
  %call = phi ptr [%list, %entry], [%following, %run]
  %routine = load ptr, ptr %call
  %end = icmp eq ptr %routine, null
  br i1 %end, label %done, label %run
run:
  %second = getelementptr ptr, ptr %call, i64 1
  %operands = load ptr, ptr %second
  %status = call i32 %routine(ptr %operands, i64 %step)
  %following = getelementptr ptr, ptr %call, i64 2
  %fine = icmp eq i32 %status, 0
  br i1 %fine, label %next, label %done
done:
  %failed = phi i1 [false, %next], [true, %run]
  ret i1 %failed
}

; Run a thread's list of the current phase, unless someone has claimed it already.
define internal ptr @claim(ptr %counters, i64 %thread, i64 %round) {
  %records = getelementptr i64, ptr %counters, i64 $RECORDS
  %record = getelementptr [$RECORD_SIZE x i64], ptr %records, i64 %thread
  %before = sub i64 %round, 1
  %swap = cmpxchg ptr %record, i64 %before, i64 %round acq_rel acquire
  %won = extractvalue {i64, i1} %swap, 1
  br i1 %won, label %run, label %done
run:
  %phase.at = getelementptr i64, ptr %counters, i64 $PHASE
  %phase = load ptr, ptr %phase.at
  %step.at = getelementptr i64, ptr %counters, i64 $STEP
  %step = load i64, ptr %step.at
  %failed = call i1 @run_list(ptr %phase, i64 %thread, i64 %step)
  %failed.at = getelementptr i64, ptr %record, i64 2
  store i1 %failed, ptr %failed.at
  %finished.at = getelementptr i64, ptr %record, i64 1
  store atomic i64 %round, ptr %finished.at release, align 8
  br label %done
done:
  ret ptr %record
}

; Offer a phase to the helpers, and wait until all its lists have run. Returns whether it failed.
define internal i1 @share(ptr %counters, ptr %phase, i64 %threads, i64 %step) {
entry:
  %phase.at = getelementptr i64, ptr %counters, i64 $PHASE
  store ptr %phase, ptr %phase.at
  %step.at = getelementptr i64, ptr %counters, i64 $STEP
  store i64 %step, ptr %step.at
  %before = load i64, ptr %counters
  %round = add i64 %before, 1
  store atomic i64 %round, ptr %counters release, align 8
  br label %each
each:
  %thread = phi i64 [0, %entry], [%following, %finished]
  %failed = phi i1 [false, %entry], [%any, %finished]
  %record = call ptr @claim(ptr %counters, i64 %thread, i64 %round)
  %finished.at = getelementptr i64, ptr %record, i64 1
  br label %look
look:
  %spins = phi i64 [0, %each], [%more.spins, %wait]
  %last = load atomic i64, ptr %finished.at acquire, align 8
  %ready = icmp eq i64 %last, %round
  br i1 %ready, label %finished, label %wait
wait:
  call void @relax(i64 %spins)
  %more.spins = add i64 %spins, 1
  br label %look
finished:
  %failed.at = getelementptr i64, ptr %record, i64 2
  %this = load i1, ptr %failed.at
  %any = or i1 %failed, %this
  %following = add i64 %thread, 1
  %more = icmp ult i64 %following, %threads
  br i1 %more, label %each, label %done
done:
  ret i1 %any
}

; Run the phases of a job (threads, counters, phases..., 0) again and again.
; Returns how many of the steps succeeded.
define i64 @lead(ptr %job, i64 %steps) {
entry:
  %flags = call i64 @flush_denormals()
  %threads = load i64, ptr %job
  %counters.at = getelementptr i64, ptr %job, i64 1
  %counters = load ptr, ptr %counters.at
  br label %each.step
each.step:
  %step = phi i64 [0, %entry], [%next.step, %step.done]
  br label %each.phase
each.phase:
  %place = phi ptr [%counters.at, %each.step], [%phase.at, %shared], [%phase.at, %alone.next]
  %phase.at = getelementptr ptr, ptr %place, i64 1
  %phase = load ptr, ptr %phase.at
  %end = icmp eq ptr %phase, null
  br i1 %end, label %step.done, label %choose
choose:
  %flag = load i64, ptr %phase
  %worth = icmp ne i64 %flag, 0
  br i1 %worth, label %shared, label %alone
shared:
  %failed = call i1 @share(ptr %counters, ptr %phase, i64 %threads, i64 %step)
  br i1 %failed, label %done, label %each.phase
alone:
  %thread = phi i64 [0, %choose], [%next.thread, %alone.next]
  %failed.alone = call i1 @run_list(ptr %phase, i64 %thread, i64 %step)
  br i1 %failed.alone, label %done, label %alone.next
alone.next:
  %next.thread = add i64 %thread, 1
  %more.threads = icmp ult i64 %next.thread, %threads
  br i1 %more.threads, label %alone, label %each.phase
step.done:
  %next.step = add i64 %step, 1
  %more.steps = icmp ult i64 %next.step, %steps
  br i1 %more.steps, label %each.step, label %done
done:
  %succeeded = phi i64 [%step, %shared], [%step, %alone], [%next.step, %step.done]
  call void @set_flags(i64 %flags)
  ret i64 %succeeded
}

; Claim this thread's list of each phase that is offered, for as long as the run is active.
define void @help(ptr %counters, i64 %thread) {
entry:
  %flags = call i64 @flush_denormals()
  %active.at = getelementptr i64, ptr %counters, i64 $ACTIVE
  br label %look
look:
  %seen = phi i64 [0, %entry], [%round, %work], [%seen, %wait]
  %spins = phi i64 [0, %entry], [0, %work], [%more.spins, %wait]
  %round = load atomic i64, ptr %counters acquire, align 8
  %new = icmp ne i64 %round, %seen
  br i1 %new, label %work, label %wait
work:
  call ptr @claim(ptr %counters, i64 %thread, i64 %round)
  br label %look
wait:
  call void @relax(i64 %spins)
  %more.spins = add i64 %spins, 1
  %active = load atomic i64, ptr %active.at acquire, align 8
  %stay = icmp ne i64 %active, 0
  br i1 %stay, label %look, label %done
done:
  call void @set_flags(i64 %flags)
  ret void
}

; A routine that runs a loop: (turns, a phase with one list).
define i32 @repeat(ptr %operands, i64 %step) {
entry:
  %all = load {i64, ptr}, ptr %operands
  %turns = extractvalue {i64, ptr} %all, 0
  %phase = extractvalue {i64, ptr} %all, 1
  br label %next
next:
  %turn = phi i64 [0, %entry], [%following, %next]
  %failed = call i1 @run_list(ptr %phase, i64 0, i64 %turn)
  %following = add i64 %turn, 1
  %ended = icmp eq i64 %following, %turns
  %stop = or i1 %ended, %failed
  br i1 %stop, label %done, label %next
done:
  %status = zext i1 %failed to i32
  ret i32 %status
}

; A routine that copies one step's rows out of a data set.
%Feed = type {ptr, i64, i64, ptr, i64, ptr, i64, i64, i64}
define i32 @feed(ptr %operands, i64 %step) {
entry:
  %all = load %Feed, ptr %operands
  %data = extractvalue %Feed %all, 0
  %length = extractvalue %Feed %all, 1
  %stride = extractvalue %Feed %all, 2
  %rows = extractvalue %Feed %all, 3
  %batch = extractvalue %Feed %all, 4
  %target = extractvalue %Feed %all, 5
  %bytes = extractvalue %Feed %all, 6
  %first = extractvalue %Feed %all, 7
  %last = extractvalue %Feed %all, 8
  %skip = mul i64 %step, %batch
  %mine = getelementptr i64, ptr %rows, i64 %skip
  br label %next
next:
  %i = phi i64 [%first, %entry], [%following, %copy]
  %more = icmp ult i64 %i, %last
  br i1 %more, label %check, label %done
check:
  %row.at = getelementptr i64, ptr %mine, i64 %i
  %row = load i64, ptr %row.at
  %inside = icmp ult i64 %row, %length
  br i1 %inside, label %copy, label %done
copy:
  %from.offset = mul i64 %row, %stride
  %from = getelementptr i8, ptr %data, i64 %from.offset
  %to.offset = mul i64 %i, %bytes
  %to = getelementptr i8, ptr %target, i64 %to.offset
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  %following = add i64 %i, 1
  br label %next
done:
  %status = phi i32 [0, %next], [1, %check]
  ret i32 %status
}

; A routine that keeps one step's result: (target, source, bytes).
define i32 @collect(ptr %operands, i64 %step) {
  %all = load {ptr, ptr, i64}, ptr %operands
  %target = extractvalue {ptr, ptr, i64} %all, 0
  %from = extractvalue {ptr, ptr, i64} %all, 1
  %bytes = extractvalue {ptr, ptr, i64} %all, 2
  %offset = mul i64 %step, %bytes
  %to = getelementptr i8, ptr %target, i64 %offset
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  ret i32 0
}
