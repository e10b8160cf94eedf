(* The PLC's side of the handshake in docs/plc.md, in IEC 61131-3 Structured Text.

   THIS HAS NOT BEEN COMPILED FOR, OR RUN ON, A REAL PLC. Review it as you would your own code.
   It is no safety function. Wire the gate so that it diverts when PassGate is off.

   Call it every scan, and copy both arrays whole, between scans. Unless the adapter runs with
   --orders, copy only the first 12 words of ToPlc and the first 8 of FromPlc. *)

FUNCTION_BLOCK InspectorGate
VAR_INPUT
    ToPlc : ARRAY[0..13] OF UINT;
    PhotoEye : BOOL;          (* debounced; TRUE while a board covers it *)
    BeltMm : UDINT;           (* the encoder's count; it may wrap, be reset or count down *)
    BeltRunning : BOOL;       (* TRUE while the belt moves *)
    BeltSpeedMmS : UINT;
    EyeToGateMm : DINT;       (* plc.photo_eye_mm + belt.gate_distance_mm *)
    BoardLengthMm : DINT;     (* the longest board: the gate never stays open for longer *)
    RecipeNumber : UINT;
    OrderNumber : UDINT;      (* 0 for none; change it in the same scan as its recipe and size *)
    OrderWidthMm : UINT;      (* with both 0, the recipe's own sizes are allowed *)
    OrderLengthMm : UINT;
    AllowBypass : BOOL;       (* a key switch: shadow mode passes every board *)
    AllowTests : BOOL;        (* commissioning only: simulated verdicts and the test pattern *)
END_VAR
VAR_OUTPUT
    FromPlc : ARRAY[0..11] OF UINT;
    PassGate : BOOL;
    InspectorOk : BOOL;
    ActiveOrder : UDINT;
    LastResultId : UDINT;     (* 16#12345678 after the test pattern *)
END_VAR
VAR RETAIN
    BoardId : UDINT;          (* retained, so that an old result never fits a new board *)
    Mode : UINT;              (* the last one known *)
END_VAR
VAR
    Ids : ARRAY[0..31] OF UDINT;       (* the boards that passed the eye last; 0 is free *)
    PastEyeMm : ARRAY[0..31] OF DINT;  (* of each leading edge *)
    LengthsMm : ARRAY[0..31] OF DINT;  (* as the eye measured them *)
    Verdicts : ARRAY[0..31] OF UINT;
    Slot : INT;
    i : INT;
    EyeWasCovered : BOOL := TRUE;      (* a board that is there at start has no known edge *)
    LastHeartbeat : UINT;
    Silence : TON;
    Beat : TON;
    TestStroke : TP;
    Fire : BOOL;
    BoardPasses : BOOL;
    PastGateMm : DINT;
    Measuring : BOOL;                  (* the newest board has not left the eye *)
    LastBeltMm : UDINT;
    StepMm : DINT;                     (* travel since the last scan *)
    LastStepMm : DINT;
    BackedUpMm : DINT;                 (* behind the furthest that the belt has been *)
    Jumped : BOOL;
    JumpedBefore : BOOL;
    LostTrack : BOOL;
    Uncounted : TON;                   (* since the count last changed, or the belt stood *)
END_VAR
VAR CONSTANT
    LeastGapMm : DINT := 100;          (* between two boards *)
    EdgeMm : DINT := 50;               (* the eye's debouncing can shift an edge by this much *)
    ForgetMm : DINT := 100000;         (* past the gate; no belt backs up so far *)
END_VAR

Beat(IN := NOT Beat.Q, PT := T#40ms);
IF Beat.Q THEN
    FromPlc[0] := (FromPlc[0] MOD 65535) + 1;
END_IF;
Silence(IN := ToPlc[0] = LastHeartbeat, PT := T#2s);
LastHeartbeat := ToPlc[0];
InspectorOk := NOT Silence.Q AND ToPlc[1] = 1;
IF ToPlc[10] <> 0 THEN
    Mode := ToPlc[10];
END_IF;

FromPlc[2] := RecipeNumber;
FromPlc[6] := SEL(BeltRunning, UINT#2, UINT#1);
FromPlc[7] := BeltSpeedMmS;
FromPlc[8] := UDINT_TO_UINT(OrderNumber / 65536);
FromPlc[9] := UDINT_TO_UINT(OrderNumber MOD 65536);
FromPlc[10] := OrderWidthMm;
FromPlc[11] := OrderLengthMm;
ActiveOrder := UINT_TO_UDINT(ToPlc[12]) * 65536 + UINT_TO_UDINT(ToPlc[13]);

(* Follow the belt by its steps, so that no position depends on the count's origin. A step of
   more than a gap, and than 50 ms of travel, is a wrap or a reset: the last step stands in for it.
   If more travel than that may have gone uncounted, no board's place is known any more. *)
Uncounted(IN := TRUE, PT := T#1s);
StepMm := UDINT_TO_DINT(BeltMm - LastBeltMm);
Jumped := StepMm > MAX(LeastGapMm, UINT_TO_DINT(BeltSpeedMmS) / 20)
    OR StepMm < -MAX(LeastGapMm, UINT_TO_DINT(BeltSpeedMmS) / 20);
LostTrack := Uncounted.Q OR (Jumped AND (JumpedBefore OR Uncounted.ET > T#50ms));
IF StepMm <> 0 OR NOT BeltRunning THEN
    Uncounted(IN := FALSE);
    Uncounted(IN := TRUE);
END_IF;
IF Jumped THEN
    StepMm := LastStepMm;
END_IF;
LastBeltMm := BeltMm;
LastStepMm := StepMm;
JumpedBefore := Jumped;
BackedUpMm := MAX(BackedUpMm - StepMm, 0);
FOR i := 0 TO 31 DO
    IF LostTrack OR PastEyeMm[i] - EyeToGateMm > ForgetMm THEN
        Ids[i] := 0;
    END_IF;
    IF Ids[i] <> 0 THEN
        PastEyeMm[i] := PastEyeMm[i] + StepMm;
    END_IF;
END_FOR;

(* Announce. Sequence 1 with ID 0 says that boards will be announced. Edges that pass the eye
   again, because the belt backed up, are no new boards. *)
IF FromPlc[3] = 0 THEN
    FromPlc[3] := 1;
END_IF;
IF BackedUpMm = 0 THEN
    IF PhotoEye AND NOT EyeWasCovered THEN
        BoardId := (BoardId MOD 16#FFFFFFFF) + 1;
        Slot := (Slot + 1) MOD 32;
        Ids[Slot] := BoardId;
        PastEyeMm[Slot] := 0;
        LengthsMm[Slot] := 0;
        Verdicts[Slot] := 0;
        Measuring := TRUE;
        FromPlc[4] := UDINT_TO_UINT(BoardId / 65536);
        FromPlc[5] := UDINT_TO_UINT(BoardId MOD 65536);
        FromPlc[3] := (FromPlc[3] MOD 65535) + 1;
    END_IF;
    EyeWasCovered := PhotoEye;
END_IF;

(* Measure the newest board. One that backs out of the eye has not ended. *)
IF Measuring AND PhotoEye THEN
    LengthsMm[Slot] := MAX(LengthsMm[Slot], PastEyeMm[Slot]);
ELSIF PastEyeMm[Slot] > EdgeMm THEN
    Measuring := FALSE;
END_IF;

(* The gate is open only while an accepted board is in it, so whatever was not tracked is
   diverted. A board that gets there without a result is a reject. *)
BoardPasses := FALSE;
FOR i := 0 TO 31 DO
    PastGateMm := PastEyeMm[i] - EyeToGateMm;
    IF Ids[i] <> 0 AND PastGateMm >= 0 THEN
        IF Verdicts[i] <> 1 THEN
            Verdicts[i] := 2;
        ELSIF PastGateMm <= MIN(LengthsMm[i], BoardLengthMm) THEN
            BoardPasses := TRUE;
        END_IF;
    END_IF;
END_FOR;

(* Take a result. The first one for a board stands. Shadow verdicts never work the gate. *)
Fire := FALSE;
IF ToPlc[9] <> 0 AND ToPlc[9] <> FromPlc[1] THEN
    LastResultId := UINT_TO_UDINT(ToPlc[4]) * 65536 + UINT_TO_UDINT(ToPlc[5]);
    Fire := Mode = 4 AND ToPlc[6] = 2 AND AllowTests;
    IF Mode = 1 OR (Mode = 3 AND AllowTests) THEN
        FOR i := 0 TO 31 DO
            IF Ids[i] <> 0 AND Ids[i] = LastResultId AND Verdicts[i] = 0 THEN
                Verdicts[i] := ToPlc[6];
            END_IF;
        END_FOR;
    END_IF;
    FromPlc[1] := ToPlc[9];
END_IF;

TestStroke(IN := Fire, PT := T#1s);
PassGate := (BoardPasses OR (Mode = 2 AND AllowBypass)) XOR TestStroke.Q;
END_FUNCTION_BLOCK
