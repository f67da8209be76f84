// Sets the theme, and draws the kind of page that the data asks for.
import {byId} from './dom.js';
import {drawProfilePage} from './profile_page.js';
import {drawRunPage} from './run_page.js';
import {drawSweepPage} from './sweep_page.js';
import {hideTip} from './tooltip.js';
import {drawValidationPage} from './validation_page.js';

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  byId('theme').textContent = isDark ? 'Light' : 'Dark';
}

function followTheme() {
  const preference = window.matchMedia('(prefers-color-scheme: dark)');
  setTheme(preference.matches);
  preference.addEventListener('change', () => setTheme(preference.matches));
  byId('theme').addEventListener('click', () =>
    setTheme(document.documentElement.dataset.theme !== 'dark'));
}

/** @param {import('./types.js').PageData} data */
function drawPage(data) {
  if (data.kind === 'run') drawRunPage(data);
  else if (data.profile) drawProfilePage(data);
  else if (data.kind === 'validate') drawValidationPage(data);
  else drawSweepPage(data);
}

followTheme();
window.addEventListener('scroll', hideTip);
window.addEventListener('pointerdown', hideTip);
drawPage(JSON.parse(byId('data').textContent || ''));
