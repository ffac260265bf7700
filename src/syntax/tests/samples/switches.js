switch (a.kind) {
  case 1:
  case 2: one(); break;
  case 3: three();
  default: other(); break;
  case 4: { if (b) break; four(); return; }
  case 5: try { five(); break; } catch { break; }
  case 6: six();
}
outer: for (const x of xs) switch (read()) { case 1: break outer; case 2: continue; }
block: { if (a) break block; one(); }
switch (true) { case a > 1: one(); }
