<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.spillway.Spillway</id>
  <name>Spillway</name>
  <summary>Chat with GGUF models larger than the graphics card</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Spillway runs language models on your own computer. Layers that do not fit in VRAM stream in
      from RAM and from disk while the GPU computes. A slider sets how many stay on the card, and
      live gauges show what limits the speed.
    </p>
    <p>Other programs can use the loaded model through an OpenAI-compatible API.</p>
  </description>
  <launchable type="desktop-id">spillway.desktop</launchable>
  <provides>
    <binary>spillway</binary>
    <binary>spillway-cli</binary>
    <mediatype>application/x-gguf</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
