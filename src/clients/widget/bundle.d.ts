// What scripts/bundle-pages.js provides.

/** The tag that loaded the widget. */
declare const WIDGET_SCRIPT: HTMLScriptElement;

declare module '*.css' {
  const text: string;
  export default text;
}
