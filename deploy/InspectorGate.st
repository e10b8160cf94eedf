(* The PLC's side of the handshake in docs/plc.md, in IEC 61131-3 Structured Text.

   THIS HAS NOT BEEN COMPILED FOR, OR RUN ON, A REAL PLC. Review it as you would your own code.
   It is no safety function. Wire the gate so that it diverts when PassGate is off.

   Call it every scan, and copy both arrays whole, between scans. *)

FUNCTION_BLOCK InspectorGate
VAR_INPUT
    ToPlc : ARRAY[0..11] OF UINT;
    PhotoEye : BOOL;          (* debounced; TRUE while a board covers it *)
    BeltMm : UDINT;           (* travel from the encoder; it may wrap *)
    BeltRunning : BOOL;
    BeltSpeedMmS : UINT;
    EyeToGateMm : DINT;       (* plc.photo_eye_mm + belt.gate_distance_mm *)
    BoardLengthMm : DINT;     (* how long the gate stays open for one board *)
    RecipeNumber : UINT;
    AllowBypass : BOOL;       (* a key switch: shadow mode passes every board *)
    AllowTests : BOOL;        (* commissioning only: simulated verdicts and the test pattern *)
END_VAR
VAR_OUTPUT
    FromPlc : ARRAY[0..7] OF UINT;
    PassGate : BOOL;
    InspectorOk : BOOL;
    LastResultId : UDINT;     (* 16#12345678 after the test pattern *)
END_VAR
VAR RETAIN
    BoardId : UDINT;          (* retained, so that an old result never fits a new board *)
    Mode : UINT;              (* the last one known *)
END_VAR
VAR
    Ids : ARRAY[0..31] OF UDINT;       (* boards between the eye and the gate; 0 is free *)
    EyeMm : ARRAY[0..31] OF UDINT;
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
    GateSetAtMm : UDINT;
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

(* Announce. Sequence 1 with ID 0 says that boards will be announced. *)
IF FromPlc[3] = 0 THEN
    FromPlc[3] := 1;
END_IF;
IF PhotoEye AND NOT EyeWasCovered THEN
    BoardId := (BoardId MOD 16#FFFFFFFF) + 1;
    Slot := (Slot + 1) MOD 32;
    Ids[Slot] := BoardId;
    EyeMm[Slot] := BeltMm;
    Verdicts[Slot] := 0;
    FromPlc[4] := UDINT_TO_UINT(BoardId / 65536);
    FromPlc[5] := UDINT_TO_UINT(BoardId MOD 65536);
    FromPlc[3] := (FromPlc[3] MOD 65535) + 1;
END_IF;
EyeWasCovered := PhotoEye;

(* Set the gate as each board reaches it. It falls back behind the board, so that one
   that was never tracked is diverted. *)
IF UDINT_TO_DINT(BeltMm - GateSetAtMm) > BoardLengthMm THEN
    BoardPasses := FALSE;
END_IF;
FOR i := 0 TO 31 DO
    IF Ids[i] <> 0 AND UDINT_TO_DINT(BeltMm - EyeMm[i]) >= EyeToGateMm THEN
        BoardPasses := Verdicts[i] = 1;
        GateSetAtMm := BeltMm;
        Ids[i] := 0;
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
